"""Reading calls that are about to be changed, under the lock of their run."""

import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from django.db import transaction

from config.accounts.caller import Caller
from config.core.errors import Refusal
from sessions.approvals import transitions
from sessions.approvals.recording import together
from sessions.approvals.visibility import no_such_approval, visible_approvals
from sessions.engine import leases
from sessions.models import Run, ToolCall


def lock_call(run_id: uuid.UUID, call_id: uuid.UUID) -> tuple[Run, ToolCall]:
    run = leases.lock_run(run_id)
    return run, ToolCall.objects.get(pk=call_id)


@contextmanager
def locked_approvals(
    run_id: uuid.UUID, ids: Collection[uuid.UUID], actor: Caller
) -> Iterator[tuple[Run, list[ToolCall], dict[uuid.UUID, Refusal]]]:
    """The calls that the actor can see, and a refusal for each other id."""
    with transaction.atomic():
        run = leases.lock_run(run_id)
        calls = list(visible_approvals(actor).filter(run=run_id, pk__in=ids).order_by("position"))
        unseen = set(ids) - {call.pk for call in calls}
        with together():
            yield run, calls, dict.fromkeys(unseen, no_such_approval())
        transitions.continue_if_ready(run)
