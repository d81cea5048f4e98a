"""Circuit breakers, shared by all processes. While nothing fails, they cost a run no query.

A breaker opens after five failed runs in a row. Half a minute later, runs may try again: one more
failure opens it anew, and one success closes it.
"""

import uuid
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache

from django.db import transaction
from django.utils import timezone

from config.core.installation import renew_live_stamp
from config.core.models import Breaker

OPENS_AFTER_FAILURES = 5
STAYS_OPEN_FOR = timedelta(seconds=30)


@dataclass(frozen=True, slots=True)
class BreakerState:
    is_counting: bool = False
    """Whether a success has anything to reset."""
    open_until: datetime | None = None
    error: str = ""

    @property
    def is_open(self) -> bool:
        return self.open_until is not None and self.open_until > timezone.now()


CLOSED = BreakerState()


@lru_cache(maxsize=4)
def live_breakers(stamp: uuid.UUID) -> dict[str, BreakerState]:
    rows = Breaker.objects.all()
    return {row.subject: BreakerState(True, row.open_until, row.error) for row in rows}


@transaction.atomic
def count_failure(subject: str, error: str) -> None:
    """Call it once for each run that failed, and outside any other transaction."""
    breaker, is_first = Breaker.objects.select_for_update().get_or_create(subject=subject)
    now = timezone.now()
    breaker.failures, breaker.error = breaker.failures + 1, error
    opens = breaker.failures >= OPENS_AFTER_FAILURES and (breaker.open_until or now) <= now
    if opens:
        breaker.open_until = now + STAYS_OPEN_FOR
    breaker.save()
    if is_first or opens:
        renew_live_stamp()


@transaction.atomic
def count_success(subject: str) -> None:
    """Call it outside any other transaction."""
    if Breaker.objects.filter(subject=subject).delete()[0]:
        renew_live_stamp()
