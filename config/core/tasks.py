import threading
import time
from functools import cache
from operator import itemgetter
from typing import Any

from celery import shared_task
from celery.signals import task_failure
from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.utils import timezone

from config.core.blobs import remove_unused_blobs
from config.core.database import DatabaseDown, drop_dead_connections
from config.core.jobs import Job, job_models, worker_is_stopping
from config.core.prepared import Select, Slot

QUICK_JOBS = {
    "core.Notice",
    "agent_sessions.BatchNotice",
    "agent_sessions.CompactTask",
    "agent_sessions.TitleTask",
}
"""A conversation or an approval waits on these. Every other job is slow."""
SWEEP_SECONDS = 2
JOBS_PER_SWEEP = 200
SLOW_THREADS_PER_SWEEP = 16
SLOW_TURN_SECONDS = 30

_slow_threads = threading.Semaphore(settings.MAX_SLOW_JOBS)


@cache
def _find_due(model: type[Job]) -> Select:
    due = model.due(Slot("now", model, "due_at")).order_by("due_at")
    return Select(lambda: due.values_list("due_at", "pk")[:JOBS_PER_SWEEP])


def _oldest_due(*, quick: bool) -> list[tuple[type[Job], object]]:
    found = [
        (due_at, model, pk)
        for model in job_models()
        if (model._meta.label in QUICK_JOBS) == quick
        for due_at, pk in _find_due(model)(now=timezone.now())
    ]
    return [(model, pk) for _due_at, model, pk in sorted(found, key=itemgetter(0))]


@shared_task
def sweep_jobs() -> None:
    for model in job_models():
        model.release_abandoned()
    # What no worker has taken by then, the next sweep queues again.
    expires = SWEEP_SECONDS * 2
    for model, pk in _oldest_due(quick=True):
        run_job.apply_async((model._meta.label, str(pk)), expires=expires)
    for _job in _oldest_due(quick=False)[:SLOW_THREADS_PER_SWEEP]:
        run_slow_jobs.apply_async(queue="slow", expires=expires)


@shared_task
def run_job(label: str, pk: str) -> None:
    model: Any = apps.get_model(label)
    model.claim_and_perform(pk)


@shared_task
def run_slow_jobs() -> None:
    """On a few of the worker's threads only, so that one with both queues keeps the rest free."""
    if not _slow_threads.acquire(blocking=False):
        return
    try:
        turn_ends = time.monotonic() + SLOW_TURN_SECONDS
        for model, pk in _oldest_due(quick=False):
            if worker_is_stopping() or time.monotonic() > turn_ends:
                break
            model.claim_and_perform(pk)
    finally:
        _slow_threads.release()


@task_failure.connect
def _recover_from_outage(exception: BaseException, **_: Any) -> None:
    if isinstance(exception, DatabaseDown):
        drop_dead_connections()


@shared_task
def clear_expired_sign_ins() -> None:
    call_command("clearsessions")


@shared_task
def sweep_blobs() -> None:
    remove_unused_blobs()
