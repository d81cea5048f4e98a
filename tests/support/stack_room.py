"""Room on Python's stack, without which tests that draw pages take a fifth longer.

CPython asks the system for its stack in pieces of 16 kB, and gives each back as soon as it is
empty. Nested templates cross such an edge thousands of times. One large frame gets a piece of 1 MB,
half of which is left for the calls below it.
"""

from functools import partial

import pytest


def _with_room(test, /, **fixtures):
    __tracebackhide__ = True
    return test(**fixtures)


_with_room.__code__ = _with_room.__code__.replace(co_stacksize=2**16)


@pytest.hookimpl(wrapper=True)
def pytest_pyfunc_call(pyfuncitem):
    test = pyfuncitem.obj
    pyfuncitem.obj = partial(_with_room, test)
    try:
        return (yield)
    finally:
        pyfuncitem.obj = test
