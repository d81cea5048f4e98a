"""One action on all the rows of a batch."""

import uuid
from collections.abc import Collection

from django.db import transaction
from django.db.models import Q
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from config.accounts.caller import Caller
from config.core.errors import Forbidden, Refusal
from sessions.approvals import transitions
from sessions.approvals.decisions import decide_calls
from sessions.approvals.recording import together
from sessions.batches.access import visible_batch, visible_rows
from sessions.engine import leases
from sessions.models import ToolCall

State = ToolCall.State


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
    refused = decide_calls(batch.call.run_id, ids, approve=approve, reason=reason, actor=actor)
    if ids and refused.keys() == ids:
        raise next(iter(refused.values()))
    return refused


@transaction.atomic
def withdraw_batch(batch_id: uuid.UUID, *, actor: Caller) -> None:
    """Take back every row that has not left, whether or not it needed a person."""
    batch = visible_batch(batch_id, actor)
    if batch.call.requester_id != actor.id:
        raise Forbidden(_("Only the person who asked can withdraw a request."))
    run, why = leases.lock_run(batch.call.run_id), gettext_noop("%s took it back.") % actor.username
    unsent = Q(state__in=[State.PENDING, State.APPROVED]) | Q(review=ToolCall.Review.PENDING)
    with together():
        for row in batch.rows.filter(unsent).order_by("position"):
            transitions.end_wait(row, run.session_id, State.WITHDRAWN, why, actor=actor.username)
    transitions.continue_if_ready(run)
