"""Warnings of a double payment. They tell only that another write exists, its state, and when."""

import uuid
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from sessions.approvals.business_keys import MADE, keyed_calls
from sessions.engine.precedents import DUPLICATE_WINDOW
from sessions.models import ToolCall

State = ToolCall.State

_UNSENT = (State.PENDING, State.APPROVED)
_DUPLICATES = (State.SUCCEEDED, State.SENDING, State.UNKNOWN, State.APPROVED, State.PENDING)
_WORTH_TELLING = (*_DUPLICATES, State.REJECTED)
"""The gravest first. A rejected one is no duplicate, but somebody had a reason."""


@dataclass(frozen=True, slots=True)
class EqualWrites:
    waiting_since: datetime | None
    last_sent_at: datetime | None


@dataclass(frozen=True, slots=True)
class SameKey:
    """Another write with a call's business key."""

    state: str
    time: datetime
    """When it was sent, or else proposed."""
    row_number: int | None = None
    """If it is in the same batch."""

    @property
    def is_duplicate(self) -> bool:
        return self.state in _DUPLICATES

    @property
    def is_made(self) -> bool:
        return self.state in MADE


def equal_writes(calls: Sequence[ToolCall]) -> dict[uuid.UUID, EqualWrites]:
    """By id, for each of these writes that waits for a person and has an equal."""
    open_writes = [call for call in calls if call.is_write and call.waits_for_person]
    candidates = ToolCall.objects.filter(
        Q(state__in=_UNSENT) | Q(sent_at__gte=timezone.now() - DUPLICATE_WINDOW),
        fingerprint__in={call.fingerprint for call in open_writes},
        is_write=True,
        rehearsal=False,
    ).exclude(ToolCall.NEVER_LEFT)
    by_fingerprint = defaultdict(list)
    for row in candidates.values_list("id", "fingerprint", "created_at", "sent_at", named=True):
        by_fingerprint[row.fingerprint].append(row)
    return {
        call.pk: EqualWrites(
            min((other.created_at for other in others if not other.sent_at), default=None),
            max((other.sent_at for other in others if other.sent_at), default=None),
        )
        for call in open_writes
        if (others := [row for row in by_fingerprint[call.fingerprint] if row.id != call.pk])
    }


def same_keys(calls: Sequence[ToolCall]) -> dict[uuid.UUID, SameKey]:
    """By id, for each of these open writes, the gravest other one with its key, however old."""
    keyed = [call for call in calls if call.business_key and not call.has_ended]
    others = keyed_calls().filter(
        business_key__in={call.business_key for call in keyed}, state__in=_WORTH_TELLING
    )
    rows = others.values_list(
        "id", "business_key", "state", "created_at", "sent_at", "batch", "row_number", named=True
    )
    by_key = defaultdict(list)
    for row in sorted(rows.order_by("-created_at"), key=lambda r: _WORTH_TELLING.index(r.state)):
        by_key[row.business_key].append(row)
    return {
        call.pk: SameKey(
            other.state,
            other.sent_at or other.created_at,
            other.row_number if other.batch == call.batch_id else None,
        )
        for call in keyed
        if (other := next((row for row in by_key[call.business_key] if row.id != call.pk), None))
    }


def is_duplicate(calls: QuerySet[ToolCall]) -> Q:
    """The test for those of these calls that are unsent and share their key with another."""
    keys = calls.filter(state__in=_UNSENT).exclude(business_key="").values("business_key")
    alike = keyed_calls().filter(business_key__in=keys, state__in=_DUPLICATES)
    shared = alike.values("business_key").annotate(writes=Count("pk")).filter(writes__gt=1)
    return Q(state__in=_UNSENT, business_key__in=shared.values("business_key"))
