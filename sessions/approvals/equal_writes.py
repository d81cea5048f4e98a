"""Warnings of a double payment. They tell only that an equal write exists, and since when."""

import uuid
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Q
from django.utils import timezone

from sessions.engine.precedents import DUPLICATE_WINDOW
from sessions.models import ToolCall

State = ToolCall.State


@dataclass(frozen=True, slots=True)
class EqualWrites:
    waiting_since: datetime | None
    last_sent_at: datetime | None


def equal_writes(calls: Sequence[ToolCall]) -> dict[uuid.UUID, EqualWrites]:
    """By id, for each of these writes that waits for a person and has an equal."""
    open_writes = [call for call in calls if call.is_write and call.waits_for_person]
    candidates = ToolCall.objects.filter(
        Q(state__in=[State.PENDING, State.APPROVED])
        | Q(sent_at__gte=timezone.now() - DUPLICATE_WINDOW),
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
