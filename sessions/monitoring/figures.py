"""Reading the roll-ups for a period that ends now, in the viewer's time zone."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from typing import Any

from django.db.models import Count, F, Sum
from django.db.models.functions import TruncDate
from django.utils import formats, timezone
from django.utils.translation import gettext_lazy as _

from sessions.models import HourlyFigures, LastUse, RunSummary
from sessions.models.rollup import LATENCY_BUCKETS
from sessions.monitoring.rollups import hour_of

COLUMNS = [
    field.name
    for field in HourlyFigures._meta.concrete_fields
    if field.name not in ("id", "agent", "version", "hour")
]


@dataclass(frozen=True)
class Period:
    """Whole hours or whole days, the last of which is under way."""

    name: str
    title: Any
    days: int

    @property
    def is_hourly(self) -> bool:
        return self.days == 1

    def steps(self) -> list[Any]:
        if self.is_hourly:
            return [hour_of(timezone.now()) - timedelta(hours=n) for n in reversed(range(24))]
        return [timezone.localdate() - timedelta(days=n) for n in reversed(range(self.days))]

    def start(self) -> datetime:
        first = self.steps()[0]
        return first if self.is_hourly else timezone.make_aware(datetime.combine(first, time()))

    def label(self, step: Any) -> str:
        if self.is_hourly:
            return formats.date_format(timezone.localtime(step), "H:i")
        # Translators: a format for Django's `date` filter.
        return formats.date_format(step, str(_("j M")))


WEEK = Period("7d", _("7 days"), 7)
PERIODS = [
    Period("24h", _("24 hours"), 1),
    WEEK,
    Period("30d", _("30 days"), 30),
    Period("90d", _("90 days"), 90),
]


class Tally(Counter[str]):
    """Sums by column, and what follows from them. A share of nothing is None."""

    def share(self, part: str, whole: int) -> float | None:
        return self[part] / whole if whole else None

    @property
    def ended(self) -> int:
        return self["runs"] - self["outcome_open"]

    @property
    def success(self) -> float | None:
        return self.share("outcome_success", self.ended)

    @property
    def error_rate(self) -> float | None:
        return self.share("failed", self.ended)

    @property
    def tool_failure_rate(self) -> float | None:
        return self.share("tool_failures", self["tool_calls"])

    @property
    def rating(self) -> float | None:
        return self.share("stars", self["ratings"])

    @property
    def dollars(self) -> float | None:
        return None if self["unpriced"] and not self["cost"] else float(self["cost"])

    def outcomes(self) -> list[tuple[Any, int]]:
        return [(label, self[f"outcome_{name}"]) for name, label in RunSummary.Outcome.choices]

    def percentile(self, share: float) -> float | None:
        """In seconds, interpolated within its bucket. The first and last give their one bound."""
        rank, lower = share * sum(self[name] for name in LATENCY_BUCKETS), 0.0
        for name, upper in LATENCY_BUCKETS.items():
            if self[name] and rank <= self[name]:
                if not lower:
                    return upper
                return lower if upper == math.inf else lower + (upper - lower) * rank / self[name]
            rank, lower = rank - self[name], upper
        return None


def tallies(by: Any, columns: Sequence[str], **where: Any) -> dict[Any, Tally]:
    rows = HourlyFigures.objects.filter(**where).annotate(key=by).values_list("key")
    summed = rows.annotate(*(Sum(column) for column in columns))
    return {key: Tally(dict(zip(columns, sums, strict=True))) for key, *sums in summed}


def over_time(period: Period, **where: Any) -> dict[Any, Tally]:
    """Every step of the period, with or without runs."""
    step = F("hour") if period.is_hourly else TruncDate("hour")
    found = tallies(step, COLUMNS, hour__gte=period.start(), **where)
    return {step: found.get(step, Tally()) for step in period.steps()}


def split_by(field: str, period: Period, columns: Sequence[str], **where: Any) -> dict[int, Tally]:
    """By "agent" or by "version", with `people` besides the columns."""
    where["hour__gte"] = period.start()
    found = tallies(F(field), columns, **where)
    uses = LastUse.objects.filter(**where).values_list(field)
    people = dict(uses.annotate(Count("user", distinct=True)))
    for key, tally in found.items():
        tally["people"] = people.get(key, 0)
    return found


def total_of(steps: Iterable[Tally], period: Period, **where: Any) -> Tally:
    total = Tally()
    for tally in steps:
        total.update(tally)
    uses = LastUse.objects.filter(hour__gte=period.start(), **where)
    total["people"] = uses.values("user").distinct().count()
    return total
