"""One action on all the rows of a batch."""

import uuid
from collections.abc import Collection

from django.db import transaction

from config.accounts.caller import Caller
from config.core.errors import Refusal
from sessions.approvals import transitions
from sessions.approvals.decisions import decide_calls
from sessions.approvals.recording import together
from sessions.approvals.visibility import no_such_approval
from sessions.approvals.withdrawing import end_as_withdrawn, not_the_requester
from sessions.batches.access import visible_batch, visible_rows
from sessions.engine import leases
from sessions.models import ToolCall


def decide_batch(
    batch_id: uuid.UUID,
    ids: Collection[uuid.UUID] | None,
    *,
    approve: bool,
    reason: str = "",
    actor: Caller,
) -> dict[uuid.UUID, Refusal]:
    """Without ids, on every row that waits. If all of them are refused, so is the whole."""
    batch = visible_batch(batch_id, actor)
    if ids is None:
        waiting = visible_rows(batch, actor).filter(expires_at__isnull=False)
        ids = waiting.values_list("id", flat=True)
    ids = set(ids)
    rows = ids.intersection(batch.rows.values_list("id", flat=True))
    refused = decide_calls(batch.call.run_id, rows, approve=approve, reason=reason, actor=actor)
    refused |= dict.fromkeys(ids - rows, no_such_approval())
    if ids and refused.keys() == ids:
        raise next(iter(refused.values()))
    return refused


@transaction.atomic
def withdraw_batch(batch_id: uuid.UUID, *, actor: Caller) -> None:
    """Take back every row that has not left, whether or not it needed a person."""
    batch = visible_batch(batch_id, actor)
    if batch.call.requester_id != actor.id:
        raise not_the_requester()
    run = leases.lock_run(batch.call.run_id)
    with together():
        for row in batch.rows.filter(ToolCall.CAN_BE_TAKEN_BACK).order_by("position"):
            end_as_withdrawn(row, run, actor)
    transitions.continue_if_ready(run)
