"""A batch stops sending when the other system stops answering, until a person has looked."""

import uuid

from django.db import transaction
from django.db.models import Case, F, QuerySet, When
from django.dispatch import Signal
from django.utils.translation import gettext as _

from config.accounts.caller import Caller
from config.core import audit
from sessions.batches.access import visible_batch
from sessions.engine import leases
from sessions.models import Batch, ToolCall

State = ToolCall.State

PAUSE_AFTER = 3

pause_changed = Signal()
"""Sent with `batch`, inside the transaction."""


def sendable_calls(run_id: uuid.UUID) -> QuerySet[ToolCall]:
    paused = Batch.objects.filter(call__run=run_id).exclude(pause_reason="")
    approved = ToolCall.objects.filter(run=run_id, state=State.APPROVED)
    return approved.exclude(batch__in=paused.values("pk"))


def count_outcome(row: ToolCall) -> None:
    """A row that could not be sent counts too, or an outage would use up the whole batch."""
    batch = Batch.objects.filter(pk=row.batch_id)
    if row.state == State.SUCCEEDED or row.result:
        batch.exclude(misses_in_a_row=0).update(misses_in_a_row=0)
        return
    batch.update(misses_in_a_row=F("misses_in_a_row") + 1)
    reason = _("%d calls in a row had an unknown outcome or could not be sent.") % PAUSE_AFTER
    is_more_to_send = ToolCall.objects.filter(
        batch=row.batch_id, state__in=[State.PENDING, State.APPROVED]
    ).exists()
    due = batch.filter(misses_in_a_row__gte=PAUSE_AFTER, pause_reason="")
    if is_more_to_send and due.update(pause_reason=reason):
        _announce("batch.paused", batch.get(), audit.SYSTEM)


def in_sending_order(calls: QuerySet[ToolCall]) -> QuerySet[ToolCall]:
    """A row that was held goes last, so that one bad record keeps no other row waiting."""
    return calls.order_by(Case(When(explanation="", then=0), default=1), "position")


def is_worth_holding(call: ToolCall) -> bool:
    """Not a second time if later rows have gone: the server works, and the fault is the row's."""
    if not call.batch_id:
        return False
    later = ToolCall.objects.filter(batch=call.batch_id, position__gt=call.position)
    return not (call.explanation and later.filter(sent_at__isnull=False).exists())


def hold_row(row: ToolCall, why: str) -> None:
    """Nothing has left, so the row stays approved and its batch pauses. The run is locked."""
    ToolCall.objects.filter(pk=row.pk).update(explanation=why)
    reason = _("Row %(row)s is still approved. %(why)s") % {"row": row.row_number, "why": why}
    batch = Batch.objects.filter(pk=row.batch_id)
    batch.update(pause_reason=reason)
    _announce("batch.paused", batch.get(), audit.SYSTEM)


@transaction.atomic
def resume_batch(batch_id: uuid.UUID, *, actor: Caller) -> None:
    """Go on with the rows that are approved. None is sent again, and each passes the gate."""
    batch = visible_batch(batch_id, actor)
    actor.require_approver()
    run = leases.lock_run(batch.call.run_id)
    paused = Batch.objects.filter(pk=batch.pk).exclude(pause_reason="")
    if paused.update(pause_reason="", misses_in_a_row=0):
        batch.refresh_from_db()
        _announce("batch.resumed", batch, actor.username)
        if run.is_parked:
            leases.make_claimable(run)
        leases.announce_change(run.pk)


def _announce(action: str, batch: Batch, actor: str) -> None:
    if not batch.call.rehearsal:
        audit.record(action, batch, actor=actor, details={"reason": batch.pause_reason})
        pause_changed.send(Batch, batch=batch)
