"""Background work is a row. A sweep queues the rows that are due, and a worker claims each one.

The queue may lose or repeat a task, and a worker may die: the row still gets done.
"""

import logging
from datetime import timedelta
from typing import ClassVar, Self

from django.apps import apps
from django.db import models
from django.db.models import F
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from config.core.fields import OutsideTextField

logger = logging.getLogger(__name__)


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
    """While it runs: when its worker is given up for dead. Null once it has ended."""
    error = OutsideTextField(_("last error"), blank=True)
    created_at = models.DateTimeField(_("created"), auto_now_add=True)

    class Meta:
        abstract = True

    def perform(self) -> None:
        """Do the work. It may be called again after a crash."""
        raise NotImplementedError

    @classmethod
    def due(cls) -> models.QuerySet[Self]:
        return cls._default_manager.filter(due_at__lte=timezone.now())

    @classmethod
    def claim_and_perform(cls, pk: object) -> None:
        given_up_at = timezone.now() + timedelta(seconds=cls.TIME_LIMIT_SECONDS)
        claim = {"state": cls.State.RUNNING, "attempts": F("attempts") + 1, "due_at": given_up_at}
        if cls.due().filter(pk=pk).update(**claim):
            ours = cls._default_manager.filter(pk=pk, due_at=given_up_at)
            if job := ours.first():
                ours.update(**job._attempt())

    def _attempt(self) -> dict[str, object]:
        try:
            self.perform()
        except NotYet:
            soon = timezone.now() + timedelta(seconds=1)
            return {"state": self.State.PENDING, "attempts": self.attempts - 1, "due_at": soon}
        except JobFailed as failure:
            return self._after(failure)
        except Exception:
            logger.exception("%s failed", self)
            return self._after(JobFailed("An internal error, which is in the worker's log."))
        return {"state": self.State.DONE, "due_at": None, "error": ""}

    def _after(self, failure: JobFailed) -> dict[str, object]:
        if failure.final or self.attempts > len(self.RETRY_WAITS_SECONDS):
            return {"state": self.State.FAILED, "due_at": None, "error": str(failure)}
        due_at = timezone.now() + timedelta(seconds=self.RETRY_WAITS_SECONDS[self.attempts - 1])
        return {"state": self.State.RETRYING, "due_at": due_at, "error": str(failure)}


def job_models() -> list[type[Job]]:
    return [model for model in apps.get_models() if issubclass(model, Job)]
