"""Background work is a row. A sweep queues the rows that are due, and a worker claims each one.

The queue may lose or repeat a task, and a worker may die: the row still gets done.
"""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from functools import cache
from typing import ClassVar, Self

from django.apps import apps
from django.conf import settings
from django.db import connection, models
from django.db.models import F
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from config.core.database import DatabaseDown
from config.core.errors import TooManyRequests
from config.core.fields import OutsideTextField
from config.core.prepared import Select, Slot

logger = logging.getLogger(__name__)

MISSED_HEARTBEATS = 4


class JobFailed(Exception):
    """An expected failure, whose message is for people. It is tried again unless `final`."""

    def __init__(self, message: str, *, final: bool = False) -> None:
        super().__init__(message)
        self.final = final


class NotYet(Exception):
    """Try again shortly. It does not count as an attempt."""


class Job(models.Model):
    class State(models.TextChoices):
        PENDING = "pending", _("Pending")
        RUNNING = "running", _("Running")
        RETRYING = "retrying", _("Retrying")
        DONE = "done", _("Done")
        FAILED = "failed", _("Failed")

    RETRY_WAITS_SECONDS: ClassVar[tuple[int, ...]] = (10, 30, 120, 600, 1800, 7200)
    TIME_LIMIT_SECONDS: ClassVar[int] = 120

    state = models.CharField(_("state"), max_length=10, choices=State, default=State.PENDING)
    attempts = models.PositiveIntegerField(_("attempts"), default=0)
    due_at = models.DateTimeField(_("next attempt"), null=True, default=timezone.now, db_index=True)
    """While it runs: its time limit. Null once it has ended."""
    heard_at = models.DateTimeField(null=True, editable=False)
    """While it runs: its worker's last sign of life."""
    error = OutsideTextField(_("last error"), blank=True)
    created_at = models.DateTimeField(_("created"), auto_now_add=True)

    class Meta:
        abstract = True

    def perform(self) -> None:
        """Do the work. It may be called again after a crash."""
        raise NotImplementedError

    @classmethod
    def due(cls, now: Slot | None = None) -> models.QuerySet[Self]:
        return cls._default_manager.filter(due_at__lte=now or timezone.now())

    @classmethod
    def abandoned(
        cls, now: datetime | Slot, silent_since: datetime | Slot
    ) -> models.QuerySet[Self]:
        return cls._default_manager.filter(
            state=cls.State.RUNNING, due_at__gt=now, heard_at__lt=silent_since
        )

    @classmethod
    def release_abandoned(cls) -> None:
        """A dead worker's job is due again, without waiting out a time limit of up to an hour."""
        now = timezone.now()
        silent_since = now - timedelta(seconds=settings.RUN_LEASE_SECONDS * MISSED_HEARTBEATS)
        # On SQLite, even an update of nothing takes the write lock.
        if _find_abandoned(cls)(now=now, silent_since=silent_since):
            cls.abandoned(now, silent_since).update(due_at=now, heard_at=None)

    @classmethod
    def claim_and_perform(cls, pk: object) -> None:
        now = timezone.now()
        given_up_at = now + timedelta(seconds=cls.TIME_LIMIT_SECONDS)
        claim = {"state": cls.State.RUNNING, "attempts": F("attempts") + 1, "due_at": given_up_at}
        if cls.due().filter(pk=pk).update(**claim, heard_at=now):
            ours = cls._default_manager.filter(pk=pk, due_at=given_up_at)
            if job := ours.first():
                with heartbeat(
                    settings.RUN_LEASE_SECONDS, lambda: ours.update(heard_at=timezone.now())
                ):
                    ending = job._attempt()
                ours.update(**ending, heard_at=None)

    def _attempt(self) -> dict[str, object]:
        try:
            self.perform()
        except NotYet:
            soon = timezone.now() + timedelta(seconds=1)
            return {"state": self.State.PENDING, "attempts": self.attempts - 1, "due_at": soon}
        except TooManyRequests as refusal:
            # Not until the limit resets: someone may raise it before.
            later = timezone.now() + timedelta(seconds=min(refusal.retry_after_seconds or 600, 600))
            put_off = {"state": self.State.PENDING, "attempts": self.attempts - 1, "due_at": later}
            return {**put_off, "error": refusal.message}
        except JobFailed as failure:
            return self._after(failure)
        except Exception:
            # A job goes with its conversation or document, and nothing is amiss if it then fails.
            if type(self)._default_manager.filter(pk=self.pk, created_at=self.created_at).exists():
                logger.exception("%s failed", self)
            return self._after(JobFailed("An internal error, which is in the worker's log."))
        return {"state": self.State.DONE, "due_at": None, "error": ""}

    def _after(self, failure: JobFailed) -> dict[str, object]:
        if failure.final or self.attempts > len(self.RETRY_WAITS_SECONDS):
            return {"state": self.State.FAILED, "due_at": None, "error": str(failure)}
        due_at = timezone.now() + timedelta(seconds=self.RETRY_WAITS_SECONDS[self.attempts - 1])
        return {"state": self.State.RETRYING, "due_at": due_at, "error": str(failure)}


def worker_is_stopping() -> bool:
    from celery.worker import state  # Commands and a cluster's web processes need no Celery.

    return state.should_stop is not None


@cache
def _find_abandoned(model: type[Job]) -> Select:
    times = Slot("now", model, "due_at"), Slot("silent_since", model, "heard_at")
    return Select(lambda: model.abandoned(*times).order_by().values_list("pk"))


@contextmanager
def heartbeat(seconds: float, renew: Callable[[], object]) -> Iterator[None]:
    """Renew a claim at this interval, from a thread of its own, while the block runs."""
    has_ended = threading.Event()

    def beat() -> None:
        while not has_ended.wait(seconds):
            with suppress(*DatabaseDown):
                renew()
            connection.close()

    (thread := threading.Thread(target=beat, name="heartbeat", daemon=True)).start()
    try:
        yield
    finally:
        has_ended.set()
        thread.join()


def job_models() -> list[type[Job]]:
    return [model for model in apps.get_models() if issubclass(model, Job)]
