"""Approval trails: an approved call with the rejections that led to it, or rejections still open.

A rejection with a case leads to the calls that were proposed with that case. One without leads to
the next approved calls of its tool in its conversation.
"""

import uuid
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

from django.db.models import Max, Q
from django.db.models.functions import Coalesce

from sessions.engine.planning import PROPOSE_PLAN
from sessions.models import ToolCall

State = ToolCall.State

_APPROVED = (State.APPROVED, State.SENDING, State.SUCCEEDED, State.FAILED, State.UNKNOWN)


class Decided(NamedTuple):
    id: uuid.UUID
    tool: str
    turn: str
    state: str
    conversation: uuid.UUID
    subject: str | None
    """Of the case that its rejection opened."""
    earlier_cases: list[dict[str, str]] | None
    asked_at: datetime
    decided_at: datetime
    reason: str | None
    """Why it was rejected."""


@dataclass(frozen=True, slots=True)
class Trail:
    rejections: tuple[Decided, ...]
    approval: Decided | None

    @property
    def calls(self) -> list[Decided]:
        return [*self.rejections, *filter(None, [self.approval])]

    @property
    def tool(self) -> str:
        return (self.approval or self.rejections[0]).tool

    @property
    def rounds(self) -> int:
        """How often it was put to people. Calls that were proposed together are one round."""
        return len({call.turn for call in self.rejections}) + bool(self.approval)


def decided_calls(agent_id: int, since: datetime) -> list[Decided]:
    """Oldest first. Older rejections come along if their case was still open in the period."""
    is_open = Q(case__isnull=False, case__closed_by=None)
    calls = ToolCall.objects.filter(
        Q(asked_at__gte=since) | is_open | Q(case__closed_by__asked_at__gte=since),
        agent=agent_id,
        state__in=[State.REJECTED, *_APPROVED],
        review="",
        rehearsal=False,
    ).exclude(tool=PROPOSE_PLAN)
    conversation = Coalesce("run__root__session", "run__session")
    rows = (
        calls.values_list(
            "id",
            "tool",
            "turn",
            "state",
            conversation,
            "case__subject",
            "earlier_cases",
            "asked_at",
        )
        .annotate(
            decided_at=Max("signatures__signed_at"),
            why=Max("signatures__reason", filter=Q(signatures__approves=False)),
        )
        .filter(decided_at__isnull=False)
    )
    return sorted(map(Decided._make, rows.iterator(2000)), key=lambda call: call.asked_at)


def trails_of(calls: list[Decided], since: datetime) -> list[Trail]:
    """Those that moved in the period, oldest first."""
    with_cases = {str(call.id): call for call in calls if call.subject}
    conversations = defaultdict(list)
    for call in calls:
        conversations[call.conversation, call.tool].append(call)
    trails = [trail for its in conversations.values() for trail in _within(its, with_cases)]
    answered = {call.id for trail in trails for call in trail.rejections}
    still_open = defaultdict(list)
    for call in with_cases.values():
        if call.id not in answered:
            still_open[call.subject].append(call)
    trails += [Trail(tuple(rejections), None) for rejections in still_open.values()]
    moved = [trail for trail in trails if trail.calls[-1].asked_at >= since]
    return sorted(moved, key=lambda trail: trail.calls[-1].asked_at)


def _within(calls: list[Decided], with_cases: dict[str, Decided]) -> Iterator[Trail]:
    """For the calls of one tool in one conversation."""
    waiting: list[Decided] = []
    for _turn, together in groupby(calls, key=lambda call: call.turn):
        proposed = list(together)
        approved = [call for call in proposed if call.state != State.REJECTED]
        for call, its_own in zip(approved, _shared_out(waiting, len(approved)), strict=True):
            ids = [case["id"] for case in call.earlier_cases or ()]
            before = [*its_own, *(with_cases[each] for each in ids if each in with_cases)]
            yield Trail(tuple(sorted(before, key=lambda call: call.asked_at)), call)
        waiting = [] if approved else waiting
        waiting += [c for c in proposed if c.state == State.REJECTED and not c.subject]
    if waiting:
        yield Trail(tuple(waiting), None)


def _shared_out(rejections: list[Decided], count: int) -> list[list[Decided]]:
    """Nothing says which call answers which, so each round's are dealt out in their order."""
    shares: list[list[Decided]] = [[] for _ in range(count)]
    for _turn, together in groupby(rejections if count else (), key=lambda call: call.turn):
        for position, call in enumerate(together):
            shares[position % count].append(call)
    return shares
