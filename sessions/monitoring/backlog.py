"""Work that should have been done by now. It is read from the rows, so it needs no worker."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Count, Min, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from config.core.jobs import job_models
from sessions.models import Run

STUCK_AFTER = timedelta(minutes=5)
FAILURES_MATTER_FOR = timedelta(hours=24)


class Backlog(NamedTuple):
    kind: str
    title: str
    size: int
    oldest_seconds: float


def backlogs(*, late_by: timedelta = timedelta(0)) -> Iterator[Backlog]:
    """One for each kind of work, even if nothing of it is late."""
    now = timezone.now()

    def measure(kind: str, title: object, rows: QuerySet, due: str) -> Backlog:
        late = rows.filter(**{f"{due}__lte": now - late_by})
        found = late.aggregate(size=Count("pk"), oldest=Min(due))
        return Backlog(kind, str(title), found["size"], seconds_since(found["oldest"]))

    for model in job_models():
        meta = model._meta
        yield measure(meta.label_lower, meta.verbose_name_plural, model.due(), "due_at")
    unattended = Run.objects.filter(status=Run.Status.RUNNING, stopped_at=None)
    yield measure("lapsed_runs", _("runs that no process holds"), unattended, "lease_expires_at")
    unsummarised = Run.objects.filter(needs_summary=True, summary=None).exclude(
        status__in=Run.ACTIVE
    )
    yield measure("run_summaries", _("run summaries"), unsummarised, "stopped_at")


def seconds_since(moment: datetime | None) -> float:
    return (timezone.now() - moment).total_seconds() if moment else 0


def stuck_work() -> list[str]:
    sentence = _("Overdue %(title)s: %(size)d, the oldest by %(minutes)d min.")
    return [
        sentence % {"title": each.title, "size": each.size, "minutes": each.oldest_seconds // 60}
        for each in backlogs(late_by=STUCK_AFTER)
        if each.size
    ]


def abandoned_jobs() -> Iterator[tuple[str, str, int]]:
    """Kind, title and number of the recent jobs that used up their retries.

    One that was refused at once, such as an unreadable document, is shown to whoever asked for it.
    """
    for model in job_models():
        failed = model._default_manager.filter(
            state=model.State.FAILED,
            attempts__gt=len(model.RETRY_WAITS_SECONDS),
            created_at__gte=timezone.now() - FAILURES_MATTER_FOR,
        )
        if count := failed.count():
            yield model._meta.label_lower, str(model._meta.verbose_name_plural), count
