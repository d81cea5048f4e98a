"""Adding summaries to the roll-ups. One that comes again takes its earlier self out."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from django.db.models import F
from django.dispatch import receiver
from django.utils import timezone

from sessions.models import HourlyFigures, LastUse, Run, RunSummary, TotalFigures
from sessions.models.rollup import LATENCY_BUCKETS
from sessions.outcomes.summaries import runs_summarised

USE = (
    "input_tokens",
    "output_tokens",
    "cost",
    "tool_calls",
    "tool_failures",
    "approvals",
    "rejections",
)
_BUCKETS, _BOUNDS = list(LATENCY_BUCKETS), list(LATENCY_BUCKETS.values())

Sums = defaultdict[tuple[Any, ...], Counter[str]]


def hour_of(moment: datetime) -> datetime:
    return moment.astimezone(UTC).replace(minute=0, second=0, microsecond=0)


def hour_key(summary: RunSummary) -> tuple[int, int, datetime]:
    return summary.agent_id, summary.version, hour_of(summary.started_at)


def hourly_figures(summary: RunSummary) -> dict[str, Any]:
    return {
        **_use(summary),
        **_ending(summary),
        "runs": 1,
        f"outcome_{summary.outcome}": 1,
        "unpriced": int(summary.has_unknown_cost),
        "likes": int(summary.liked is True),
        "dislikes": int(summary.liked is False),
        "ratings": int(summary.rating is not None),
        "stars": summary.rating or 0,
    }


def _use(summary: RunSummary) -> dict[str, Any]:
    return {name: getattr(summary, name) or 0 for name in USE}


def _ending(summary: RunSummary) -> dict[str, int]:
    if summary.status in Run.ACTIVE:
        return {}
    bucket = _BUCKETS[bisect_left(_BOUNDS, summary.milliseconds / 1000)]
    return {str(summary.status): 1, bucket: 1, "milliseconds": summary.milliseconds}


def _growth(summary: RunSummary, before: RunSummary | None) -> Counter[str]:
    """A run that failed and was continued ends twice, and both endings count."""
    growth = Counter(_use(summary)) - Counter(_use(before) if before else {})
    if not before or (before.status, before.ended_at) != (summary.status, summary.ended_at):
        growth.update(_ending(summary))
    return growth


@receiver(runs_summarised)
def roll_up(summaries: Sequence[RunSummary], replaced: Mapping[Any, RunSummary], **_: Any) -> None:
    totals: Sums = defaultdict(Counter)
    hours: Sums = defaultdict(Counter)
    users = defaultdict(set)
    for summary in summaries:
        key, before = hour_key(summary), replaced.get(summary.pk)
        totals[key[:2]].update(_growth(summary, before))
        hours[key].update(hourly_figures(summary))
        users[key].add(summary.user_id)
        if before:
            hours[hour_key(before)].subtract(hourly_figures(before))
    # First, and in order: a version's total is the lock under which its other rows change.
    for (agent, version), sums in sorted(totals.items()):
        _add(TotalFigures, {"agent_id": agent, "version": version}, sums, changed_at=timezone.now())
    for (agent, version, hour), sums in hours.items():
        _add(HourlyFigures, {"agent_id": agent, "version": version, "hour": hour}, sums)
    for (agent, version, hour), people in users.items():
        of_version: dict[str, Any] = {"agent_id": agent, "version": version}
        uses = [LastUse(**of_version, user_id=user, hour=hour) for user in people]
        LastUse.objects.bulk_create(uses, ignore_conflicts=True)
        LastUse.objects.filter(**of_version, user__in=people, hour__lt=hour).update(hour=hour)


def _add(model: Any, key: dict[str, Any], sums: Counter[str], **values: Any) -> None:
    values |= {name: F(name) + amount for name, amount in sums.items() if amount}
    row = model.objects.filter(**key)
    if values and not row.update(**values):
        model.objects.bulk_create([model(**key)], ignore_conflicts=True)
        row.update(**values)
