"""Reading and querying run on threads of their own, so that streams and the database go on."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from django.db import connections

from config.core.run_context import for_another_thread

Result = TypeVar("Result")

_threads = ThreadPoolExecutor(4, thread_name_prefix="files")


def in_worker(work: Callable[[], Result]) -> asyncio.Future[Result]:
    return asyncio.get_running_loop().run_in_executor(_threads, _run, for_another_thread(work))


def _run(work: Callable[[], Result]) -> Result:
    try:
        return work()
    finally:
        connections.close_all()
