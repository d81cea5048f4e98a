"""The candidate's figures beside the stable version's. The package above adds up the runs."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Protocol

from django.utils import timezone
from django.utils.translation import gettext as _

from gray_release import intervals
from gray_release.intervals import Estimate
from gray_release.judging import Judgement
from gray_release.models import Release

MOST_PERIODS = 24
PERIOD_MINUTES = (1, 5, 15, 60, 180, 360, 720, 1440)

Sums = Mapping[str, float]
"""Of one user's or one period's runs on one version, by the names that the tables below use."""

SHARES = {
    "success": ("good", "runs"),
    "tool_failures": ("failed_calls", "calls"),
    "rejections": ("rejected", "asked"),
    "thumbs_up": ("thumbs_up", "thumbs"),
}
MEANS = {"rating": ("stars", "ratings"), "tokens": ("tokens", "runs"), "cost": ("spent", "priced")}
QUANTILES = {"median_ms": 0.5, "p95_ms": 0.95}
_RANGES = {"rating": (1, 5)}


@dataclass(frozen=True, slots=True)
class PoorOutcome:
    """How many runs of each version got this label."""

    outcome: str
    label: str
    stable: int
    candidate: int


class ReleaseRuns(Protocol):
    """A release's runs that have ended. Keys and first items say whether it is the candidate."""

    def leave_out_those_named(self) -> tuple[int, int]:
        """Keep to runs whose version the hash picked, if the candidate has any.

        Gives the number of users, and of runs, whose version it did not pick."""

    @property
    def is_randomised(self) -> bool: ...

    def latencies(self) -> Mapping[bool, Mapping[int, int]]: ...

    def poor_outcomes(self) -> list[PoorOutcome]: ...

    def by_user(self, is_candidate: bool, up_to: Mapping[str, int]) -> Sequence[Sums]:
        """With, under each name of `up_to`, the count of runs that took no longer."""

    def by_period(self, starts: Sequence[datetime]) -> Mapping[tuple[bool, int], Sums]: ...


_sources: list[Callable[[Release], ReleaseRuns]] = []


def gives_figures(source: Callable[[Release], ReleaseRuns]) -> None:
    _sources[:] = [source]


@dataclass(frozen=True, slots=True)
class Period:
    start: datetime
    users: int
    runs: int
    measures: dict[str, float | None]


@dataclass(frozen=True, slots=True)
class Side:
    version: int
    users: int
    runs: int
    measures: dict[str, Estimate | None]
    over_time: list[Period]


@dataclass(frozen=True, slots=True)
class Comparison:
    stable: Side
    candidate: Side
    difference: dict[str, Estimate | None]
    """The candidate's less the stable version's."""
    poor_outcomes: list[PoorOutcome]
    randomised: bool
    users_not_randomised: int
    runs_not_randomised: int


def compare(release: Release) -> Comparison:
    runs, starts = _sources[0](release), _period_starts(release)
    named_users, named_runs = runs.leave_out_those_named()
    latencies, periods = runs.latencies(), runs.by_period(starts)

    def side(is_candidate: bool, version: int) -> Side:
        counts = latencies.get(is_candidate, {})
        up_to = {n: intervals.quantile(counts, q) if counts else 0 for n, q in QUANTILES.items()}
        users = runs.by_user(is_candidate, up_to)
        over_time = [_period(at, periods.get((is_candidate, n))) for n, at in enumerate(starts)]
        total = int(sum(user["runs"] for user in users))
        return Side(version, len(users), total, _measures(users, counts), over_time)

    stable, candidate = side(False, release.stable.number), side(True, release.candidate.number)
    difference = {
        name: intervals.difference(estimate, stable.measures[name])
        for name, estimate in candidate.measures.items()
    }
    poor = runs.poor_outcomes()
    return Comparison(
        stable, candidate, difference, poor, runs.is_randomised, named_users, named_runs
    )


def _measures(users: Sequence[Sums], latencies: Mapping[int, int]) -> dict[str, Estimate | None]:
    def pairs(top: str, bottom: str) -> list[intervals.Pair]:
        return [(user[top], user[bottom]) for user in users]

    found = {name: intervals.share(pairs(*sums)) for name, sums in SHARES.items()}
    for name, sums in MEANS.items():
        found[name] = intervals.mean(pairs(*sums), *_RANGES.get(name, ()))
    for name, level in QUANTILES.items():
        found[name] = intervals.quantile_estimate(latencies, level, pairs(name, "runs"))
    return found | {"cost": None} if _has_no_price(users) else found


def _has_no_price(parts: Sequence[Sums]) -> bool:
    """Then the few runs that used no tokens must not make the version look free."""
    is_any_unknown = any(sums["priced"] < sums["runs"] for sums in parts)
    return is_any_unknown and not any(sums["spent"] for sums in parts)


def _period(start: datetime, sums: Sums | None) -> Period:
    ratios = SHARES | MEANS | {"mean_ms": ("waited", "runs")}
    measures = {
        name: sums[top] / sums[bottom] if sums and sums[bottom] else None
        for name, (top, bottom) in ratios.items()
    }
    if sums and _has_no_price([sums]):
        measures["cost"] = None
    users, runs = (int(sums["users"]), int(sums["runs"])) if sums else (0, 0)
    return Period(start, users, runs, measures)


def _period_starts(release: Release) -> list[datetime]:
    first = release.started_at.replace(second=0, microsecond=0)
    minutes = ((release.ended_at or timezone.now()) - first) / timedelta(minutes=1)
    days = math.ceil(minutes / MOST_PERIODS / 1440)
    length = next((n for n in PERIOD_MINUTES if n * MOST_PERIODS > minutes), days * 1440)
    return [first + timedelta(minutes=n * length) for n in range(math.ceil(minutes / length) or 1)]


def verdict_in_words(release: Release, judgement: Judgement) -> str:
    """The sequential test's. The intervals are not safe to decide on at every look."""
    parts = {"candidate": release.candidate.number, "stable": release.stable.number}
    if judgement.verdict == "worse":
        return _("v%(candidate)d is worse than v%(stable)d: it fails more often.") % parts
    if judgement.verdict == "better":
        return _("v%(candidate)d is better than v%(stable)d: it fails less often.") % parts
    if release.ended_at:
        return _("It ended before either version was shown to be better.")
    return _("It is too early to tell whether v%(candidate)d is better or worse.") % parts
