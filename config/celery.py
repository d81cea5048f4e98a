"""The Celery application: `celery -A config.celery worker` and `celery -A config.celery beat`."""

import os

from celery import Celery
from django.conf import settings
from kombu import Queue

from config.core.collector import collect_garbage_rarely

collect_garbage_rarely()
os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")

QUICK_THREADS = 8

app = Celery("countersign")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
app.set_default()
app.conf.update(
    # A worker takes both unless it is given `--queues`.
    task_queues=[Queue("celery", routing_key="celery"), Queue("slow", routing_key="slow")],
    # Most jobs wait on another system.
    worker_pool="threads",
    worker_concurrency=QUICK_THREADS + settings.MAX_SLOW_JOBS,
    broker_connection_max_retries=None,
)


def every(seconds: int, task: str) -> dict[str, object]:
    # A sweep that was missed is not worth catching up on: the next one does its work.
    # The rare ones are housekeeping.
    options = {"expires": seconds, "queue": "slow" if seconds >= 300 else "celery"}
    return {"task": task, "schedule": seconds, "options": options}


app.conf.beat_schedule = {
    "jobs": every(2, "config.core.tasks.sweep_jobs"),
    "sign-ins": every(3600, "config.core.tasks.clear_expired_sign_ins"),
    "rehearsals": every(3600, "sessions.tasks.sweep_rehearsals"),
    "servers": every(10, "mcp_servers.tasks.sweep_servers"),
    "files": every(3600, "sessions.tasks.sweep_files"),
    "retention": every(300, "sessions.tasks.sweep_retention"),
    "blobs": every(3600, "config.core.tasks.sweep_blobs"),
    "prices": every(3600, "agents.tasks.copy_listings"),
    "memory": every(15, "evolution.tasks.sweep_memory"),
    "samples": every(3600, "evolution.tasks.sweep_samples"),
    "diagnoses": every(3600, "evolution.tasks.sweep_diagnoses"),
    "proposals": every(3600, "evolution.tasks.sweep_proposals"),
    "practices": every(3600, "evolution.tasks.sweep_practices"),
    "summaries": every(2, "sessions.tasks.sweep_summaries"),
    "releases": every(20, "gray_release.tasks.check_releases"),
    "alerts": every(20, "sessions.tasks.watch_for_trouble"),
    "triggers": every(5, "sessions.tasks.sweep_triggers"),
    "approvals": every(5, "sessions.tasks.sweep_approvals"),
}
