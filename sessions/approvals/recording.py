"""Putting the steps of calls on the record: the audit chain, inboxes and whoever listens."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta
from typing import NamedTuple

from django.dispatch import Signal

from config.core import audit
from sessions.models import ApproverGroup, ToolCall

call_moved = Signal()
"""Sent with `call` and `was`, inside the transaction, for calls that are on the record. Of those
of one turn that move together and alike, only one is named."""


class _Step(NamedTuple):
    entry: audit.Entry
    call: ToolCall
    was: str | None


_gathered: ContextVar[list[_Step] | None] = ContextVar("gathered", default=None)


@contextmanager
def together() -> Iterator[None]:
    """Within a transaction, record the steps of many calls at its end, in a few queries."""
    if _gathered.get() is not None:
        yield
        return
    steps: list[_Step] = []
    token = _gathered.set(steps)
    try:
        yield
    finally:
        _gathered.reset(token)
    _write(steps)


def record(
    action: str, call: ToolCall, actor: str | None, was: str | None, details: Mapping[str, object]
) -> None:
    step = _Step(audit.Entry(action, call, actor or audit.SYSTEM, details), call, was)
    if (steps := _gathered.get()) is None:
        _write([step])
    else:
        steps.append(step)


def _write(steps: list[_Step]) -> None:
    if not steps:
        return
    asked = {
        call.pk: call
        for entry, call, _was in steps
        if call.waits_for_person and entry.action != "call.signed"
    }
    if asked:
        ApproverGroup.objects.filter(call__in=asked).delete()
        ApproverGroup.objects.bulk_create(row for call in asked.values() for row in _inboxes(call))
    audit.record_all([step.entry for step in steps])
    unlike = {
        (call.turn, was, call.state, call.review, call.decision.demand): (call, was)
        for _entry, call, was in steps
    }
    for call, was in unlike.values():
        call_moved.send(ToolCall, call=call, was=was)


def _inboxes(call: ToolCall) -> list[ApproverGroup]:
    assert call.asked_at
    waits: dict[str, int] = {}
    for signers in call.decision.demand.signers:
        waits[signers.group] = 0
        if escalated := signers.escalate_to:
            wait = signers.escalate_after_minutes
            waits[escalated] = min(wait, waits.get(escalated, wait))
    return [
        ApproverGroup(call_id=call.pk, name=name, opens_at=call.asked_at + timedelta(minutes=wait))
        for name, wait in waits.items()
    ]
