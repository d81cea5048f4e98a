"""Slow jobs keep to their own queue and threads, and a dead worker's job is soon taken up."""

import threading
import time
from datetime import timedelta

from celery import Celery
from celery.contrib.testing.worker import start_worker
from django.utils import timezone

from agents.knowledge.documents import upload_document
from agents.models import Revision
from config.celery import app
from config.core import tasks
from config.core.jobs import job_models
from config.core.models import Notice
from config.serving.jobs import SleepingScheduler
from tests.support.builders import TRUSTED
from tests.support.environment import eventually
from tests.support.knowledge import add_base


def add_notice(key="k", **fields):
    return Notice.objects.create(key=key, channel="email", address="a@example.com", **fields)


def test_slow_jobs_fill_only_their_own_threads_of_a_plain_worker(
    transactional_db, settings, monkeypatch
):
    released = threading.Event()
    monkeypatch.setattr(Revision, "perform", lambda _job: released.wait(60))
    monkeypatch.setattr(Notice, "perform", lambda _job: None)
    base, threads = add_base(), app.conf.worker_concurrency
    for number in range(threads + 1):
        upload_document(base, f"{number}.md", b"Policy %d" % number, actor=TRUSTED)

    def count(model, state):
        tasks.sweep_jobs()
        return model.objects.filter(state=state).count()

    with start_worker(app, threads, "threads", loglevel="WARNING", perform_ping_check=False):
        try:
            eventually(lambda: count(Revision, "running") >= settings.MAX_SLOW_JOBS)
            add_notice()
            eventually(lambda: count(Notice, "done"))
            assert count(Revision, "running") == settings.MAX_SLOW_JOBS
        finally:
            released.set()
        eventually(lambda: count(Revision, "done") == threads + 1)


def test_each_job_goes_to_its_queue(db, monkeypatch):
    queues = []
    monkeypatch.setattr(
        app.amqp, "send_task_message", lambda *_, queue, **__: queues.append(queue.name)
    )
    add_notice()
    upload_document(add_base(), "a.md", b"Policy", actor=TRUSTED)

    tasks.sweep_jobs()

    assert queues == ["celery", "slow"]
    assert {model._meta.label for model in job_models()} >= tasks.QUICK_JOBS


def test_only_a_job_whose_worker_is_silent_is_due_before_its_time_limit(
    transactional_db, settings, monkeypatch
):
    now, hour = timezone.now(), timedelta(hours=1)
    abandoned = add_notice("dead", state="running", due_at=now + hour, heard_at=now - hour)
    alive = add_notice("alive")

    def outlast_the_silence(_job):
        ours = Notice.objects.filter(pk=alive.pk)
        ours.update(heard_at=now - hour)
        eventually(ours.filter(heard_at__gt=now).exists)
        settings.RUN_LEASE_SECONDS = 15
        Notice.release_abandoned()

    settings.RUN_LEASE_SECONDS = 0.05
    monkeypatch.setattr(Notice, "perform", outlast_the_silence)
    Notice.claim_and_perform(alive.pk)

    assert list(Notice.due()) == [abandoned]
    assert Notice.objects.get(pk=alive.pk).state == "done"


def test_the_clock_of_serve_sleeps_until_a_task_is_due(monkeypatch):
    idle = Celery(broker="memory://", set_as_current=False)
    idle.conf.beat_schedule = {name: {"task": name, "schedule": 0.03} for name in "ab"}
    scheduler, sent, ticks = SleepingScheduler(idle), [], 0
    monkeypatch.setattr(scheduler, "apply_entry", lambda entry, **_: sent.append(entry.name))

    while len(sent) < 10:
        time.sleep(max(scheduler.tick(), 0))
        ticks += 1

    assert set(sent) == {"a", "b"}
    assert ticks < 50
