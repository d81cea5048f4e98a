"""The register's rows. The list, the detail page and every export show these same values."""

import uuid
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from typing import Any

from django.db.models import QuerySet
from django.db.models.functions import Coalesce
from django.utils.translation import gettext as _

from sessions.models import Signature, ToolCall

ROWS_PER_FETCH = 500
NEWEST_FIRST = ("-created_at", "-id")


@dataclass(slots=True)
class Signer:
    username: str
    decision: str
    reason: str
    time: datetime
    groups: list[str]
    """Those that the person held when signing."""


@dataclass(slots=True)
class Row:
    idempotency_key: uuid.UUID
    """Also the id of the call, and of its approval."""
    time: datetime
    requester: str
    agent: str
    version: int
    tool: str
    arguments: Any
    mode: str
    rule: str
    state: str
    review: str
    sent_at: datetime | None
    result: str
    explanation: str
    outcome_recorded_by: str | None
    run: uuid.UUID
    """That of the user's message, also for a sub-agent's write."""
    signers: list[Signer] = field(default_factory=list)


# In the order of Row's fields.
_SOURCES = (
    *("id", "created_at", "requester__username", "agent__slug", "run__version__number"),
    *("tool", "arguments", "mode", "reason", "state", "review", "sent_at"),
    *("result", "explanation", "recorded_by__username", Coalesce("run__root", "run")),
)


def all_writes() -> QuerySet[ToolCall]:
    return ToolCall.objects.filter(is_write=True, rehearsal=False).order_by(*NEWEST_FIRST)


def rows_of(writes: QuerySet[ToolCall]) -> Iterator[Row]:
    """Only one fetch is in memory at a time."""
    values = writes.values_list(*_SOURCES).iterator(ROWS_PER_FETCH)
    while rows := [Row(*each) for each in islice(values, ROWS_PER_FETCH)]:
        signers = signers_of([row.idempotency_key for row in rows])
        for row in rows:
            row.signers = signers[row.idempotency_key]
            if row.state == ToolCall.State.RETURNED:  # What is stored addresses the model.
                row.explanation = _("Not sent: the agent was shown an earlier rejection first.")
        yield from rows


def signers_of(call_ids: list[uuid.UUID]) -> dict[uuid.UUID, list[Signer]]:
    signers = defaultdict(list)
    signatures = Signature.objects.filter(call__in=call_ids).values_list(
        "call", "user__username", "approves", "reason", "signed_at", "groups"
    )
    for call_id, username, approves, reason, time, groups in signatures:
        decision = "approve" if approves else "reject"
        signers[call_id].append(Signer(username, decision, reason, time, groups))
    return signers
