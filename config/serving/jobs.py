"""The Celery worker and beat, as threads of the web process, for when there is no Redis."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from celery import beat
from celery.worker import state

from config.celery import app

STOP_TIMEOUT_SECONDS = 30


class SleepingScheduler(beat.Scheduler):
    """Celery's own wakes 10 ms before each task and spins, which here would hold up requests."""

    def adjust(self, n: float, drift: float = 0) -> float:
        return n


@contextmanager
def embedded_jobs() -> Iterator[None]:
    celery: Any = app
    worker = celery.WorkController(
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    )
    clock: Any = beat.Service(app, max_interval=1, scheduler_cls=SleepingScheduler)
    threads = [
        threading.Thread(target=worker.start, name="celery-worker", daemon=True),
        threading.Thread(target=clock.start, name="celery-beat", daemon=True),
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        clock.stop()
        state.should_stop = 0  # type: ignore[assignment]
        for thread in threads:
            thread.join(STOP_TIMEOUT_SECONDS)
