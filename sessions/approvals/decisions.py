"""What people do to a call: sign it, withdraw it, or record what became of it."""

import uuid
from typing import Annotated, Literal

import pydantic
from django.db import transaction
from django.db.models import Count
from django.utils import timezone
from django.utils.translation import gettext as _

from config.accounts.caller import Caller, present_caller
from config.core import audit
from config.core.errors import Conflict, Forbidden, Invalid, NotFound
from config.core.shapes import Frozen, NoNul
from sessions.approvals import transitions
from sessions.approvals.signatures import (
    may_sign,
    possible_signers,
    standing_approvers,
    still_missing,
    visible_approvals,
)
from sessions.engine import leases
from sessions.models import Run, ToolCall

State = ToolCall.State
Review = ToolCall.Review

Remark = Annotated[str, pydantic.StringConstraints(strip_whitespace=True, max_length=2000), NoNul]


class DecisionInput(Frozen):
    decision: Literal["approve", "reject"]
    reason: Remark | None = pydantic.Field(None, description="Required for a rejection.")


class OutcomeInput(Frozen):
    happened: pydantic.StrictBool
    note: Remark = pydantic.Field(min_length=1, description="How you know.")


def visible_approval(call_id: uuid.UUID, person: Caller) -> ToolCall:
    call = visible_approvals(person).filter(pk=call_id).first()
    if call is None:
        raise NotFound(_("You have no approval with this id."))
    return call


def decide_call(call_id: uuid.UUID, *, approve: bool, reason: str = "", actor: Caller) -> None:
    """Sign for or against a call, or the result under review. Repeating oneself changes nothing."""
    run_id = visible_approval(call_id, actor).run_id
    expire_calls_of(run_id)  # In a transaction of its own, which a refusal below cannot undo.
    with transaction.atomic():
        run, call = _lock(run_id, call_id)
        actor, _stamp = present_caller(actor.id)
        _decide(run, call, approve, reason.strip(), actor)


def _decide(run: Run, call: ToolCall, approve: bool, reason: str, actor: Caller) -> None:
    assert actor.id
    earlier = call.signatures.filter(user=actor.id).first()
    if not earlier and not may_sign(call, actor):
        raise Forbidden(_why_not_eligible(call, actor))
    if not call.waits_for_signatures:
        is_repeat = earlier is not None and earlier.approves == approve
        if not is_repeat or _verdict(call) is not approve:
            raise Conflict(_("It is too late to decide: %s.") % call.standing.lower())
        return
    if earlier and earlier.approves != approve:
        raise Conflict(_("You have already approved this call."))
    if not approve and not any(char.isalnum() for char in reason):
        raise Invalid(_("Say why you reject it."), field="reason")
    if not earlier:
        groups = sorted(actor.groups)
        call.signatures.create(user_id=actor.id, approves=approve, reason=reason, groups=groups)
        details = {"approves": approve, "reason": reason, "groups": groups}
        audit.record("call.signed", call, actor=actor.username, details=details)
    if not approve:
        why = _("%(person)s said: %(reason)s") % {"person": actor.username, "reason": reason}
        transitions.end_wait(call, run.session_id, State.REJECTED, why, actor=actor.username)
    elif still_missing(call, standing_approvers(call)):
        transitions.call_moved.send(ToolCall, call=call, was=State.PENDING)
    else:
        _sign_off(run, call, actor.username)
    transitions.continue_if_ready(run)


def _sign_off(run: Run, call: ToolCall, actor: str | None) -> None:
    if call.review == Review.PENDING:
        call.review = Review.ACCEPTED
        transitions.end(call, run.session_id, call.state, "", actor=actor)
    else:
        transitions.move(call, State.APPROVED, actor=actor)


def sign_off_completed_calls() -> None:
    """A quorum can be met with no new signature: when a signer gets a right back."""
    waiting = ToolCall.objects.filter(expires_at__gt=timezone.now())
    for seen in waiting.annotate(given=Count("signatures")).filter(given__gt=0):
        if seen.given >= sum(signers["quorum"] for signers in seen.signers):
            with transaction.atomic():
                run, call = _lock(seen.run_id, seen.pk)
                if call.waits_for_signatures and not still_missing(call, standing_approvers(call)):
                    _sign_off(run, call, None)
                    transitions.continue_if_ready(run)


def _verdict(call: ToolCall) -> bool | None:
    """True if the call was signed off, False if it was rejected, None if neither came about."""
    if call.signatures.filter(approves=False).exists():
        return False
    was_signed_off = call.review == Review.ACCEPTED if call.review else call.mode == "before"
    lapsed = call.state in (State.EXPIRED, State.WITHDRAWN, State.DENIED)
    return True if was_signed_off and not lapsed else None


def _why_not_eligible(call: ToolCall, actor: Caller) -> str:
    needed = call.decision.demand.signers
    if not needed:
        return _("Only the person who asked can decide this.")
    who = _(" and ").join(signers.phrase() for signers in needed)
    if actor.id == call.requester_id:
        return _("This needs %s, and the person who asked never counts.") % who
    return _("This needs %s.") % who


@transaction.atomic
def withdraw_call(call_id: uuid.UUID, *, actor: Caller) -> None:
    """Take back one's own request before it is sent."""
    run, call = _lock(visible_approval(call_id, actor).run_id, call_id)
    if call.requester_id != actor.id:
        raise Forbidden(_("Only the person who asked can withdraw a request."))
    if call.state == State.WITHDRAWN:
        return
    if not call.waits_for_signatures and call.state != State.APPROVED:
        raise Conflict(_("It is too late to withdraw: %s.") % call.standing.lower())
    why = _("%s took it back.") % actor.username
    transitions.end_wait(call, run.session_id, State.WITHDRAWN, why, actor=actor.username)
    transitions.continue_if_ready(run)


def may_record_outcome(call: ToolCall, person: Caller) -> bool:
    """Whoever could approve it. If nobody is left who could, an administrator."""
    return may_sign(call, person) or (person.is_superuser and not possible_signers(call))


@transaction.atomic
def record_outcome(call_id: uuid.UUID, *, happened: bool, note: str, actor: Caller) -> None:
    """Say whether an unknown write took place. It is never sent again either way."""
    run, call = _lock(visible_approval(call_id, actor).run_id, call_id)
    actor, _stamp = present_caller(actor.id)
    if not may_record_outcome(call, actor):
        raise Forbidden(_why_not_eligible(call, actor))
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
        finding = _("%(person)s checked, and recorded that the call did happen: %(note)s")
    else:
        finding = _("%(person)s checked, and recorded that the call did not happen: %(note)s")
    call.recorded_by_id = actor.id
    why = finding % {"person": actor.username, "note": note}
    transitions.end(call, run.session_id, state, why, actor=actor.username)
    transitions.continue_if_ready(run)


def expire_overdue_calls() -> None:
    overdue = ToolCall.objects.filter(expires_at__lte=timezone.now())
    for run_id in set(overdue.values_list("run", flat=True)):
        expire_calls_of(run_id)


def expire_calls_of(run_id: uuid.UUID) -> None:
    overdue = ToolCall.objects.filter(run=run_id, expires_at__lte=timezone.now())
    if not overdue.exists():
        return
    with transaction.atomic():
        run = leases.lock_run(run_id)
        for call in overdue.order_by("position"):
            why = _("It was not signed off in time.")
            transitions.end_wait(call, run.session_id, State.EXPIRED, why)
        transitions.continue_if_ready(run)


def _lock(run_id: uuid.UUID, call_id: uuid.UUID) -> tuple[Run, ToolCall]:
    run = leases.lock_run(run_id)
    return run, ToolCall.objects.get(pk=call_id)
