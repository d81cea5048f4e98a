"""Keeping each run's summary up to date, in a few queries for many runs."""

import uuid
from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from decimal import Decimal
from typing import TypeVar

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.dispatch import Signal
from django.utils import timezone

from sessions.models import Feedback, Run, RunSummary, ToolCall, TraceStep
from sessions.outcomes.labels import TOOL_FAILURES, label_of
from sessions.outcomes.retries import retried_runs

Part = TypeVar("Part", ToolCall, TraceStep)

AT_A_TIME = 200
MAX_ROUNDS = 100

runs_summarised = Signal()
"""Sent with `summaries`, inside the transaction. A run's comes again whenever it has changed:
`replaced` then holds the earlier one, by the run's id."""

_UPDATED = [field.name for field in RunSummary._meta.concrete_fields if not field.primary_key]


def summarise_again(run_id: uuid.UUID) -> None:
    Run.objects.filter(pk=run_id).update(needs_summary=True)


def summarise_runs() -> None:
    for _round in range(MAX_ROUNDS):
        if _summarise_some() < AT_A_TIME:
            return


@transaction.atomic
def _summarise_some() -> int:
    """One that has not ended is summarised when its status changes, unless it has just begun."""
    is_new = Q(status=Run.Status.RUNNING, started_at__gt=timezone.now() - timedelta(seconds=5))
    is_known = Q(summary__status=F("status")) | Q(rehearsal=True) | Q(parent__isnull=False)
    can_wait = Q(status__in=Run.ACTIVE) & (is_new | is_known)
    due = Run.objects.filter(needs_summary=True).exclude(can_wait).order_by("started_at")
    locked = due.select_for_update(no_key=True, skip_locked=True, of=["self"])
    runs = list(
        locked.select_related("session", "version").defer("version__content", "draft")[:AT_A_TIME]
    )
    if not runs:
        return 0
    Run.objects.filter(pk__in=[run.pk for run in runs if run.status not in Run.ACTIVE]).update(
        needs_summary=False
    )
    if real := [run for run in runs if not run.rehearsal and not run.parent_id]:
        summaries = _summaries(real)
        replaced = RunSummary.objects.in_bulk([run.pk for run in real])
        RunSummary.objects.bulk_create(
            summaries, update_conflicts=True, unique_fields=["run"], update_fields=_UPDATED
        )
        runs_summarised.send(RunSummary, summaries=summaries, replaced=replaced)
    return len(runs)


def _summaries(runs: Sequence[Run]) -> list[RunSummary]:
    roots = {run.pk: run.pk for run in runs}
    nested = Run.objects.filter(root__in=list(roots)).values_list("pk", "root")
    roots |= {run_id: root for run_id, root in nested if root}
    brief = ToolCall.objects.only(
        "run", "turn", "tool", "state", "asked_at", "created_at", "position"
    )
    calls = _by_root(brief.order_by("created_at", "position"), roots)
    steps = _by_root(TraceStep.objects.all(), roots)
    feedback, retried = Feedback.objects.in_bulk(list(roots)), retried_runs(runs)
    earlier = RunSummary.objects.filter(pk__in=retried - roots.keys(), liked=None)
    for run_id in earlier.filter(outcome=RunSummary.Outcome.SUCCESS).values_list("pk", flat=True):
        summarise_again(run_id)
    return [
        _summary(run, calls[run.pk], steps[run.pk], feedback.get(run.pk), run.pk in retried)
        for run in runs
    ]


def _by_root(
    rows: QuerySet[Part], roots: dict[uuid.UUID, uuid.UUID]
) -> dict[uuid.UUID, list[Part]]:
    grouped = defaultdict(list)
    for row in rows.filter(run__in=list(roots)):
        grouped[roots[row.run_id]].append(row)
    return grouped


def _summary(
    run: Run,
    calls: list[ToolCall],
    steps: list[TraceStep],
    feedback: Feedback | None,
    was_retried: bool,
) -> RunSummary:
    ended_at = None if run.status in Run.ACTIVE else run.stopped_at
    costs = [step.cost for step in steps if step.cost is not None]
    took = (run.stopped_at or timezone.now()) - run.started_at - run.waited
    return RunSummary(
        run=run,
        agent_id=run.session.agent_id,
        user_id=run.user_id,
        version=run.version_number,
        release_id=run.release_id,
        is_candidate=run.is_candidate,
        percent=run.percent,
        status=run.status,
        outcome=label_of(run, calls, feedback, was_retried=was_retried),
        failed_model=run.failed_model,
        started_at=run.started_at,
        ended_at=ended_at,
        milliseconds=min(max(took // timedelta(milliseconds=1), 0), 2**31 - 1),
        input_tokens=sum(step.input_tokens or 0 for step in steps),
        output_tokens=sum(step.output_tokens or 0 for step in steps),
        cost=sum(costs, Decimal(0)) if costs else None,
        has_unknown_cost=any(step.cost is None for step in steps if _is_charged(step)),
        tool_calls=len(calls),
        tool_failures=sum(call.state in TOOL_FAILURES for call in calls),
        approvals=sum(call.asked_at is not None for call in calls),
        rejections=sum(call.state == ToolCall.State.REJECTED for call in calls),
        liked=feedback.liked if feedback else None,
        rating=feedback.rating if feedback else None,
    )


def _is_charged(step: TraceStep) -> bool:
    return step.kind != TraceStep.Kind.TOOL and (step.succeeded or bool(step.input_tokens))
