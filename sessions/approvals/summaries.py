"""Calls of one turn at a glance. There may be thousands, so none becomes a model instance."""

import uuid
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any

from django.db.models import Count, Min, Q, QuerySet

from sessions.approvals.equal_writes import is_duplicate
from sessions.approvals.steps import tone_of
from sessions.approvals.totals import Amount, Total, add_up, amounts_of
from sessions.models import ToolCall

State = ToolCall.State
Review = ToolCall.Review

IS_RECALLED = Q(earlier_cases__isnull=False)
_NO_APPROVAL_IS = (State.RUNNING, State.RETURNED)
_NOT_HELD = Q(review__in=["", Review.ACCEPTED])
STANDINGS = {
    **{s.value: (s.label, Q(state=s) & _NOT_HELD) for s in State if s not in _NO_APPROVAL_IS},
    "review": (Review.PENDING.label, Q(review=Review.PENDING)),
    "withheld": (Review.WITHHELD.label, Q(review__in=[Review.WITHHELD, Review.EXPIRED])),
}
"""What lists can be narrowed to: each with its label and its test."""

_ON_THE_WAY = (State.APPROVED, State.SENDING)
_DROPPED = (State.REJECTED, State.EXPIRED, State.WITHDRAWN, State.DENIED)
_NOT_MADE = (*_DROPPED, State.FAILED)


@dataclass(frozen=True, slots=True)
class Standing:
    key: str
    """Of STANDINGS."""
    status: str
    tone: str
    count: int
    totals: list[Total]


@dataclass(frozen=True, slots=True)
class Summary:
    turn: str
    count: int
    tools: list[str]
    standings: list[Standing]
    totals: list[Total]
    """Without the calls that did not go through, unless none did."""
    not_made: int
    expires_at: datetime | None
    recalled: int
    """How many follow an earlier rejection."""
    duplicates: int
    with_changed_facts: int
    sent: int
    to_send: int
    """Cleared, and not yet answered."""
    is_waiting: bool

    @property
    def sendable(self) -> int:
        return sum(each.count for each in self.standings if each.key not in _DROPPED)

    @property
    def shows_progress(self) -> bool:
        return bool(self.sent or self.to_send)


def has_changed_facts(calls: QuerySet[ToolCall]) -> Q:
    """The test for those of these calls that wait, and whose binding facts have changed."""
    # Only a first sieve: a fact's own value may have a key of that name.
    maybe = calls.filter(state=State.PENDING, facts__contains='"was":').only("facts")
    return Q(pk__in=[call.pk for call in maybe if call.changed_facts_token])


def summary_of(calls: QuerySet[ToolCall], run_id: uuid.UUID, turn: str) -> Summary:
    return summaries_of(calls, {turn: run_id})[turn]


def summaries_of(calls: QuerySet[ToolCall], runs: Mapping[str, uuid.UUID]) -> dict[str, Summary]:
    """Of these calls, for each turn in `runs`, which names the turn's run."""
    calls = calls.filter(run__in=runs.values(), turn__in=runs)
    columns, rows = ("turn", "position", "tool", "state", "review"), defaultdict(list)
    for turn, *row in calls.order_by("position").values_list(*columns):
        rows[turn].append(row)
    has_left = Q(sent_at__isnull=False) & ~ToolCall.NEVER_LEFT
    counted = calls.values_list("turn").annotate(
        Min("expires_at"),
        sent=Count("pk", filter=has_left),
        recalled=Count("pk", filter=IS_RECALLED),
        duplicates=Count("pk", filter=is_duplicate(calls)),
        changed=Count("pk", filter=has_changed_facts(calls)),
    )
    figures = {row[0]: row[1:] for row in counted}
    return {
        turn: _summary(run_id, turn, rows[turn], *figures.get(turn, (None, 0, 0, 0, 0)))
        for turn, run_id in runs.items()
    }


def _summary(
    run_id: uuid.UUID,
    turn: str,
    rows: list[list[Any]],
    expires_at: datetime | None,
    sent: int,
    recalled: int,
    duplicates: int,
    with_changed_facts: int,
) -> Summary:
    positions, tools = defaultdict(list), {}
    for position, tool, state, review in rows:
        positions[state, review].append(position)
        tools[tool] = True
    alike = [(ToolCall(state=s, review=r), its) for (s, r), its in positions.items()]
    amounts = _amounts_by_position(run_id, turn)
    standings = [_standing(example, its, amounts) for example, its in alike]
    every = [position for _example, its in alike for position in its]
    kept = [at for example, its in alike if example.state not in _NOT_MADE for at in its]
    return Summary(
        turn=turn,
        count=len(every),
        tools=list(tools),
        standings=sorted(standings, key=lambda standing: list(STANDINGS).index(standing.key)),
        totals=standings[0].totals if len(standings) == 1 else _totals(kept or every, amounts),
        not_made=len(every) - len(kept),
        expires_at=expires_at,
        recalled=recalled,
        duplicates=duplicates,
        with_changed_facts=with_changed_facts,
        sent=sent,
        to_send=sum(len(its) for example, its in alike if example.state in _ON_THE_WAY),
        is_waiting=not all(example.has_ended for example, _its in alike),
    )


def _standing(
    example: ToolCall, positions: list[int], amounts: Mapping[int, list[Amount]]
) -> Standing:
    key = "withheld" if example.is_withheld else example.state
    return Standing(
        key="review" if example.review == Review.PENDING else key,
        status=example.standing,
        tone=tone_of(example),
        count=len(positions),
        totals=_totals(positions, amounts),
    )


def _totals(positions: Iterable[int], amounts: Mapping[int, list[Amount]]) -> list[Total]:
    return add_up(amount for position in positions for amount in amounts[position])


@lru_cache(maxsize=32)
def _amounts_by_position(run_id: uuid.UUID, turn: str) -> dict[int, list[Amount]]:
    """A turn's calls are stored together and their arguments never change, so once is enough."""
    calls = ToolCall.objects.filter(run=run_id, turn=turn)
    rows = calls.values_list("position", "tool", "arguments")
    return {position: amounts_of(tool, arguments) for position, tool, arguments in rows}
