"""Adds up a release's runs in the database, for the comparison of its versions."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from django.db.models import Case, Count, F, IntegerField, Q, Sum, Value, When

from gray_release.comparison import PoorOutcome, Sums, gives_figures
from gray_release.models import Release
from sessions.models import Run, RunSummary

_DRAWN = Q(percent__gt=0, percent__lt=100)
# One that completed did use tokens, even if its provider counted none.
_SPENT_NOTHING = Q(input_tokens=0, output_tokens=0) & ~Q(status=Run.Status.COMPLETED)
_SUMS = {
    "runs": Count("*"),
    "good": Count("outcome", filter=Q(outcome=RunSummary.Outcome.SUCCESS)),
    "calls": Sum("tool_calls"),
    "failed_calls": Sum("tool_failures"),
    "asked": Sum("approvals"),
    "rejected": Sum("rejections"),
    "thumbs": Count("liked"),
    "thumbs_up": Count("liked", filter=Q(liked=True)),
    "ratings": Count("rating"),
    "stars": Sum("rating"),
    "tokens": Sum(F("input_tokens") + F("output_tokens")),
    "priced": Count("outcome", filter=Q(cost__isnull=False) | _SPENT_NOTHING),
    "spent": Sum("cost"),
    "waited": Sum("milliseconds"),
}
# Rounded up to three digits, so that any number of runs gives a few thousand rows at most.
_ROUNDED_LATENCY = Case(
    *(
        When(milliseconds__lte=1000 * unit, then=(F("milliseconds") + (unit - 1)) / unit * unit)
        for unit in (10**power for power in range(7))
    ),
    default=F("milliseconds"),
    output_field=IntegerField(),
)


class SummarisedRuns:
    def __init__(self, release: Release) -> None:
        self._runs = RunSummary.objects.filter(release=release, ended_at__isnull=False)
        self.is_randomised = False

    def leave_out_those_named(self) -> tuple[int, int]:
        named = self._runs.filter(is_candidate=True).exclude(_DRAWN)
        counts = named.aggregate(users=Count("user", distinct=True), runs=Count("*"))
        self.is_randomised = self._runs.filter(_DRAWN, is_candidate=True).exists()
        if self.is_randomised:
            self._runs = self._runs.filter(_DRAWN)
        return counts["users"], counts["runs"]

    def latencies(self) -> Mapping[bool, Mapping[int, int]]:
        found: dict[bool, dict[int, int]] = defaultdict(dict)
        groups = self._runs.values("is_candidate", took=_ROUNDED_LATENCY)
        for row in groups.annotate(runs=Count("*")):
            found[row["is_candidate"]][row["took"]] = row["runs"]
        return found

    def poor_outcomes(self) -> list[PoorOutcome]:
        groups = self._runs.filter(RunSummary.POOR).values_list("outcome", "is_candidate")
        runs = {(name, side): count for name, side, count in groups.annotate(Count("user"))}
        counted = (
            PoorOutcome(name, str(label), runs.get((name, False), 0), runs.get((name, True), 0))
            for name, label in RunSummary.Outcome.choices
        )
        return [each for each in counted if each.stable or each.candidate]

    def by_user(self, is_candidate: bool, up_to: Mapping[str, int]) -> Sequence[Sums]:
        quick = {n: Count("user", filter=Q(milliseconds__lte=limit)) for n, limit in up_to.items()}
        groups = self._runs.filter(is_candidate=is_candidate).values("user")
        return [_as_numbers(row) for row in groups.annotate(**_SUMS, **quick)]

    def by_period(self, starts: Sequence[datetime]) -> Mapping[tuple[bool, int], Sums]:
        groups = self._runs.values("is_candidate", period=_period_among(list(enumerate(starts))))
        rows = groups.annotate(**_SUMS, users=Count("user", distinct=True))
        return {(row["is_candidate"], row["period"]): _as_numbers(row) for row in rows}


def _period_among(starts: Sequence[tuple[int, datetime]]) -> Case | Value:
    """A binary search in plain comparisons. On SQLite, date functions call Python for each row."""
    if len(starts) == 1:
        return Value(starts[0][0])
    earlier, later = starts[: len(starts) // 2], starts[len(starts) // 2 :]
    return Case(
        When(started_at__lt=later[0][1], then=_period_among(earlier)), default=_period_among(later)
    )


def _as_numbers(row: Mapping[str, Any]) -> Sums:
    return {name: float(value or 0) for name, value in row.items()}


gives_figures(SummarisedRuns)
