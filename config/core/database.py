"""Database work for async code, on a few threads that keep their connections.

However many runs are streaming, a process needs no more threads or connections than this.
"""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import ParamSpec, TypeVar

from django.conf import settings
from django.db import InterfaceError, OperationalError, connection

from config.core.run_context import for_another_thread

Params = ParamSpec("Params")
Result = TypeVar("Result")

DatabaseDown = (InterfaceError, OperationalError)
CHECK_AFTER_IDLE_SECONDS = 2

# SQLite has one writer at a time, and a second thread would only sleep on its lock.
_threads = ThreadPoolExecutor(4 if settings.DATABASE_URL else 1, thread_name_prefix="database")
_this_thread = threading.local()


def in_database(
    work: Callable[Params, Result], *args: Params.args, **kwargs: Params.kwargs
) -> asyncio.Future[Result]:
    loop = asyncio.get_running_loop()
    return loop.run_in_executor(_threads, _run, for_another_thread(partial(work, *args, **kwargs)))


def _run(work: Callable[[], Result]) -> Result:
    now = time.monotonic()
    was_idle = now - getattr(_this_thread, "last_used", now) > CHECK_AFTER_IDLE_SECONDS
    _this_thread.last_used = now
    if was_idle and connection.connection is not None and not connection.is_usable():
        drop_dead_connections()
    try:
        return work()
    except DatabaseDown:
        drop_dead_connections()
        raise


def drop_dead_connections() -> None:
    """After a restart all are dead, and the pool would find them one by one, ever more slowly."""
    connection.close()
    if pool := getattr(connection, "pool", None):
        pool.check()
