"""The minute, day or month that a moment is in, by the site's clock."""

from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple

from django.utils import timezone

from agents.models import Budget


class Span(NamedTuple):
    number: int
    """Greater for each later one."""
    ends_at: datetime


def now() -> datetime:
    return timezone.now()


def today() -> date:
    return now().astimezone(timezone.get_default_timezone()).date()


def span_of(period: str, moment: datetime) -> Span:
    zone = timezone.get_default_timezone()
    if period == Budget.Period.MINUTE:
        minute = int(moment.timestamp()) // 60
        return Span(minute, datetime.fromtimestamp((minute + 1) * 60, UTC).astimezone(zone))
    first = moment.astimezone(zone).date()
    following = first + timedelta(days=1)
    if period == Budget.Period.MONTH:
        first = first.replace(day=1)
        following = (first + timedelta(days=31)).replace(day=1)
    return Span(first.toordinal(), datetime.combine(following, time(), zone))
