"""Timing what a person waits for, and the CPU that the product spends meanwhile."""

import resource
import statistics
import time
from contextlib import contextmanager, suppress

import psutil

from tests.bench.everyday.table import Timing


class Clock:
    def __init__(self):
        self.timings = {}

    def repeat(self, what, action, times=5, *, family="", is_warm=False):
        """The median, after one go that warms the caches. `action` checks its own answer."""
        if not is_warm:
            action()
        seconds, cpu_before = [], _cpu_seconds()
        for _ in range(times):
            began = time.perf_counter()
            action()
            seconds.append(time.perf_counter() - began)
        cpu = (_cpu_seconds() - cpu_before) / times
        self.timings[what] = Timing(statistics.median(seconds), cpu, family, None)

    @contextmanager
    def once(self, what, *, limit=None):
        cpu_before, began = _cpu_seconds(), time.perf_counter()
        yield
        seconds = time.perf_counter() - began
        self.timings[what] = Timing(seconds, _cpu_seconds() - cpu_before, "", limit)


def _cpu_seconds():
    """Of every process that this one has started, ended or not. Linux only."""
    total = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    for process in psutil.Process().children(recursive=True):
        with suppress(OSError, psutil.NoSuchProcess):
            # Its own clock, since psutil counts in steps longer than a turn.
            total += time.clock_gettime(~process.pid << 3 | 2) + sum(process.cpu_times()[2:4])
    return total
