from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from config.core.jobs import Job


def queue_again(jobs: QuerySet[Any], **values: object) -> int:
    """Give those of these jobs that have ended all their tries again. Returns how many."""
    return jobs.filter(due_at=None).update(
        state=Job.State.PENDING, attempts=0, error="", due_at=timezone.now(), **values
    )
