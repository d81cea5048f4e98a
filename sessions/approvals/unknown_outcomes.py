"""A person records what became of a write that got no answer."""

import uuid

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from config.accounts.caller import Caller, present_caller
from config.core.errors import Conflict, Forbidden
from sessions.approvals import transitions
from sessions.approvals.locking import lock_call
from sessions.approvals.signatures import may_sign, possible_signers, why_not_eligible
from sessions.approvals.visibility import visible_approval
from sessions.models import ToolCall

State = ToolCall.State


def may_record_outcome(call: ToolCall, person: Caller) -> bool:
    """Whoever could approve it. If nobody is left who could, an administrator."""
    is_last_resort = person.is_superuser and person.may_approve
    return may_sign(call, person) or (is_last_resort and not possible_signers(call))


@transaction.atomic
def record_outcome(call_id: uuid.UUID, *, happened: bool, note: str, actor: Caller) -> None:
    """Say whether an unknown write took place. It is never sent again either way."""
    run, call = lock_call(visible_approval(call_id, actor).run_id, call_id)
    actor.require_approver()
    actor, _stamp = present_caller(actor.id)
    if not may_record_outcome(call, actor):
        raise Forbidden(why_not_eligible(call, actor))
    state = State.SUCCEEDED if happened else State.FAILED
    if call.state == state:
        return
    if call.state != State.UNKNOWN:
        raise Conflict(_("This call's outcome is not unknown: %s.") % call.standing.lower())
    assert call.send_deadline
    if not happened and (seconds := (call.send_deadline - timezone.now()).total_seconds()) > 0:
        wait = _("The call may still be on its way. Check again in %d seconds.")
        raise Conflict(wait % (seconds + 1))
    if happened:
        finding = gettext_noop(
            "%(person)s checked, and recorded that the call did happen: %(note)s"
        )
    else:
        finding = gettext_noop(
            "%(person)s checked, and recorded that the call did not happen: %(note)s"
        )
    call.recorded_by_id = actor.id
    why = finding % {"person": actor.username, "note": note}
    transitions.end(call, run.session_id, state, why, actor=actor.username)
    transitions.continue_if_ready(run)
