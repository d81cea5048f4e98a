"""Timing what a person waits for, and the CPU that the product spends meanwhile."""

import resource
import statistics
import time
from contextlib import contextmanager, suppress

import psutil

from tests.bench.everyday.table import Timing


class Clock:
    def __init__(self, server):
        self.timings = {}
        self._server = server

    def repeat(self, what, action, times=5, *, family="", is_warm=False):
        """The median, after one go that warms the caches. `action` checks its own answer."""
        if not is_warm:
            action()
        seconds, cpu_before = [], self._cpu_seconds()
        for _ in range(times):
            began = time.perf_counter()
            action()
            seconds.append(time.perf_counter() - began)
        cpu = (self._cpu_seconds() - cpu_before) / times
        self.timings[what] = Timing(statistics.median(seconds), cpu, family, None)

    @contextmanager
    def once(self, what, *, limit=None):
        cpu_before, began = self._cpu_seconds(), time.perf_counter()
        yield
        seconds = time.perf_counter() - began
        self.timings[what] = Timing(seconds, self._cpu_seconds() - cpu_before, "", limit)

    def _cpu_seconds(self):
        """Of commands that have ended, and of the server with its own children. Linux only."""
        total = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        if self._server.is_running:
            server = psutil.Process(self._server.process.pid)
            for process in [server, *server.children(recursive=True)]:
                with suppress(OSError, psutil.NoSuchProcess):
                    # Its own clock, since psutil counts in steps longer than a turn.
                    own = time.clock_gettime(~process.pid << 3 | 2)
                    total += own + sum(process.cpu_times()[2:4])
        return total
