"""Taking back one's own calls before they are sent."""

import uuid
from collections.abc import Collection

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from config.accounts.caller import Caller
from config.core.errors import Conflict, Forbidden, Refusal
from sessions.approvals import transitions
from sessions.approvals.locking import locked_approvals
from sessions.approvals.visibility import visible_approval
from sessions.models import Run, ToolCall

State = ToolCall.State


def withdraw_call(call_id: uuid.UUID, *, actor: Caller) -> None:
    """Take back one's own request before it is sent."""
    run_id = visible_approval(call_id, actor).run_id
    for refusal in withdraw_calls(run_id, [call_id], actor=actor).values():
        raise refusal


def withdraw_calls(
    run_id: uuid.UUID, ids: Collection[uuid.UUID], *, actor: Caller
) -> dict[uuid.UUID, Refusal]:
    """Returns those that were refused, each with why."""
    with locked_approvals(run_id, ids, actor) as (run, calls, refused):
        for call in calls:
            if call.requester_id != actor.id:
                refused[call.pk] = not_the_requester()
            elif call.waits_for_signatures or call.state == State.APPROVED:
                end_as_withdrawn(call, run, actor)
            elif call.state != State.WITHDRAWN:
                late = _("It is too late to withdraw. Its state is “%s”.") % call.standing
                refused[call.pk] = Conflict(late)
    return refused


def end_as_withdrawn(call: ToolCall, locked_run: Run, requester: Caller) -> None:
    why = gettext_noop("%s took it back.") % requester.username
    transitions.end_wait(
        call, locked_run.session_id, State.WITHDRAWN, why, actor=requester.username
    )


def not_the_requester() -> Refusal:
    return Forbidden(_("Only the person who asked can withdraw a request."))
