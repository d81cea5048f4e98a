"""What people do to a call: sign it, withdraw it, or record what became of it."""

import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import pydantic
from django.db import transaction
from django.db.models import Count, prefetch_related_objects
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from config.accounts.caller import Caller, present_caller
from config.core.errors import Conflict, Forbidden, Invalid, NotFound, Refusal
from config.core.prepared import Insert
from config.core.shapes import Frozen, NoNul
from sessions.approvals import transitions
from sessions.approvals.business_keys import repeats_among
from sessions.approvals.cases import close_cases, open_case
from sessions.approvals.equal_writes import is_duplicate
from sessions.approvals.recording import record, together
from sessions.approvals.signatures import (
    could_act_as_requester,
    may_sign,
    possible_signers,
    standing_approvers,
    still_missing,
    visible_approvals,
)
from sessions.engine import leases
from sessions.engine.planning import ACCEPTED, PROPOSE_PLAN
from sessions.models import Run, Signature, ToolCall

State = ToolCall.State
Review = ToolCall.Review

Remark = Annotated[str, pydantic.StringConstraints(strip_whitespace=True, max_length=2000), NoNul]


class DecisionInput(Frozen):
    decision: Literal["approve", "reject"]
    reason: Remark | None = pydantic.Field(
        None, description="Required for a rejection, and to repeat a write."
    )
    facts_seen: str = pydantic.Field(
        "", max_length=64, description="The approval's `changed_facts`, if it has any."
    )


class OutcomeInput(Frozen):
    happened: pydantic.StrictBool
    note: Remark = pydantic.Field(min_length=1, description="How you know.")


class Duplicate(Invalid):
    code = "duplicate"


class FactsChanged(Conflict):
    code = "facts_changed"


@dataclass(frozen=True, slots=True)
class _Verdict:
    approve: bool
    reason: str
    facts_seen: str = ""
    is_on_its_card: bool = False

    @property
    def has_reason(self) -> bool:
        return any(char.isalnum() for char in self.reason)


_insert_signature = Insert(Signature)


def visible_approval(call_id: uuid.UUID, person: Caller) -> ToolCall:
    call = visible_approvals(person).filter(pk=call_id).first()
    if call is None:
        raise _no_such_approval()
    return call


def _no_such_approval() -> Refusal:
    return NotFound(_("You have no approval with this id."))


def decide_call(
    call_id: uuid.UUID, *, approve: bool, reason: str = "", actor: Caller, facts_seen: str = ""
) -> None:
    """Sign for or against a call, or the result under review. Repeating oneself changes nothing.

    `facts_seen` is the call's `changed_facts_token`, as the signer was shown it.
    """
    verdict = _Verdict(approve, reason.strip(), facts_seen, is_on_its_card=True)
    run_id = visible_approval(call_id, actor).run_id
    for refusal in _decide_all(run_id, [call_id], verdict, actor).values():
        raise refusal


def decide_calls(
    run_id: uuid.UUID, ids: Collection[uuid.UUID], *, approve: bool, reason: str = "", actor: Caller
) -> dict[uuid.UUID, Refusal]:
    """One signature for many calls of a run. Returns those that were refused, each with why.

    A duplicate, of a write that is made or that waits, is refused here. So is a call whose binding
    facts have changed.
    """
    return _decide_all(run_id, ids, _Verdict(approve, reason.strip()), actor)


def _decide_all(
    run_id: uuid.UUID, ids: Collection[uuid.UUID], verdict: _Verdict, actor: Caller
) -> dict[uuid.UUID, Refusal]:
    actor.require_approver()
    expire_calls_of(run_id)  # In a transaction of its own, which no failure below can undo.
    with _locked(run_id, ids, actor) as (run, calls, refused):
        actor, stamp = present_caller(actor.id)
        prefetch_related_objects(calls, "signatures__user__groups")
        repeats = repeats_among(calls)
        twins = _twins_among(calls) if verdict.approve and not verdict.is_on_its_card else set()
        for call in calls:
            was_pending = call.state == State.PENDING
            try:
                _decide(
                    run,
                    call,
                    verdict,
                    actor,
                    is_repeat=call.pk in repeats,
                    is_twin=call.pk in twins,
                )
            except Refusal as refusal:
                refused[call.pk] = refusal
            else:
                if was_pending and call.state == State.REJECTED:
                    open_case(call, verdict.reason, stamp)
    return refused


def _twins_among(calls: list[ToolCall]) -> set[uuid.UUID]:
    keyed = ToolCall.objects.filter(pk__in=[call.pk for call in calls if call.business_key])
    return set(keyed.filter(is_duplicate(keyed)).values_list("id", flat=True))


@contextmanager
def _locked(
    run_id: uuid.UUID, ids: Collection[uuid.UUID], actor: Caller
) -> Iterator[tuple[Run, list[ToolCall], dict[uuid.UUID, Refusal]]]:
    """The calls that the actor can see, and a refusal for each other id."""
    with transaction.atomic():
        run = leases.lock_run(run_id)
        calls = list(visible_approvals(actor).filter(run=run_id, pk__in=ids).order_by("position"))
        unseen = set(ids) - {call.pk for call in calls}
        with together():
            yield run, calls, dict.fromkeys(unseen, _no_such_approval())
        transitions.continue_if_ready(run)


def _decide(
    run: Run, call: ToolCall, verdict: _Verdict, actor: Caller, *, is_repeat: bool, is_twin: bool
) -> None:
    """It raises a Refusal only before it has changed anything."""
    approve, reason = verdict.approve, verdict.reason
    earlier = next((given for given in call.signatures.all() if given.user_id == actor.id), None)
    if not earlier and not may_sign(call, actor):
        raise Forbidden(_why_not_eligible(call, actor))
    if not call.waits_for_signatures:
        is_said_again = earlier is not None and earlier.approves == approve
        if not is_said_again or _settled_as(call) is not approve:
            raise Conflict(_("It is too late to decide: %s.") % call.standing.lower())
        return
    if earlier and earlier.approves != approve:
        raise Conflict(_("You have already approved this call."))
    if not approve and not verdict.has_reason:
        raise Invalid(_("Say why you reject it."), field="reason")
    approvers = standing_approvers(call)
    if not earlier:
        if approve:
            _check_what_was_seen(call, verdict, is_repeat=is_repeat)
            if is_twin:
                raise Duplicate(_("Another write has the same key. Open this one to approve it."))
        _sign(call, verdict, actor, accepts_duplicate=approve and is_repeat)
        approvers.append(actor)
    if not approve:
        why = gettext_noop("%(person)s said: %(reason)s") % {
            "person": actor.username,
            "reason": reason,
        }
        transitions.end_wait(call, run.session_id, State.REJECTED, why, actor=actor.username)
    elif not still_missing(call, approvers):
        _sign_off(run, call, actor.username)


def _check_what_was_seen(call: ToolCall, verdict: _Verdict, *, is_repeat: bool) -> None:
    if call.state == State.PENDING and verdict.facts_seen != call.changed_facts_token:
        raise FactsChanged(_("Its binding facts have changed. Open it, and check them first."))
    if is_repeat and not verdict.is_on_its_card:
        raise Duplicate(_("This write has been made already. To repeat it, open it and say why."))
    if is_repeat and not verdict.has_reason:
        raise Duplicate(_("This write has been made already. Say why it is to be made again."))


def _sign(call: ToolCall, verdict: _Verdict, actor: Caller, *, accepts_duplicate: bool) -> None:
    given: dict[str, Any] = {
        "approves": verdict.approve,
        "reason": verdict.reason,
        "groups": sorted(actor.groups),
    }
    if accepts_duplicate:
        given["accepts_duplicate"] = True
    _insert_signature(Signature(call_id=call.pk, user_id=actor.id, **given))
    record("call.signed", call, actor.username, State.PENDING, given)


def _sign_off(run: Run, call: ToolCall, actor: str | None) -> None:
    if call.review == Review.PENDING:
        call.review = Review.ACCEPTED
        transitions.end(call, run.session_id, call.state, "", actor=actor)
    else:
        transitions.move(call, State.APPROVED, actor=actor)
        close_cases(call)
    if call.tool == PROPOSE_PLAN:
        call.result = ACCEPTED
        transitions.end(call, run.session_id, State.SUCCEEDED, "", actor=actor)


def sign_off_completed_calls() -> None:
    """A quorum can be met with no new signature: when a signer gets a right back."""
    waiting = ToolCall.objects.filter(expires_at__gt=timezone.now()).only("run", "signers")
    for seen in waiting.annotate(given=Count("signatures")).filter(given__gt=0):
        if seen.given >= sum(signers["quorum"] for signers in seen.signers):
            with transaction.atomic():
                run, call = _lock(seen.run_id, seen.pk)
                if call.waits_for_signatures and not still_missing(call, standing_approvers(call)):
                    _sign_off(run, call, None)
                    transitions.continue_if_ready(run)


def _settled_as(call: ToolCall) -> bool | None:
    """True if the call was signed off, False if it was rejected, None if neither came about."""
    if not all(given.approves for given in call.signatures.all()):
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
    if could_act_as_requester(call, actor):
        return (
            _("This needs %s. You issued a token of the account that asked, so you never count.")
            % who
        )
    return _("This needs %s.") % who


def withdraw_call(call_id: uuid.UUID, *, actor: Caller) -> None:
    """Take back one's own request before it is sent."""
    run_id = visible_approval(call_id, actor).run_id
    for refusal in withdraw_calls(run_id, [call_id], actor=actor).values():
        raise refusal


def withdraw_calls(
    run_id: uuid.UUID, ids: Collection[uuid.UUID], *, actor: Caller
) -> dict[uuid.UUID, Refusal]:
    """Returns those that were refused, each with why."""
    why = gettext_noop("%s took it back.") % actor.username
    with _locked(run_id, ids, actor) as (run, calls, refused):
        for call in calls:
            if call.requester_id != actor.id:
                refused[call.pk] = Forbidden(_("Only the person who asked can withdraw a request."))
            elif call.waits_for_signatures or call.state == State.APPROVED:
                transitions.end_wait(
                    call, run.session_id, State.WITHDRAWN, why, actor=actor.username
                )
            elif call.state != State.WITHDRAWN:
                late = _("It is too late to withdraw: %s.") % call.standing.lower()
                refused[call.pk] = Conflict(late)
    return refused


def may_record_outcome(call: ToolCall, person: Caller) -> bool:
    """Whoever could approve it. If nobody is left who could, an administrator."""
    is_last_resort = person.is_superuser and person.may_approve
    return may_sign(call, person) or (is_last_resort and not possible_signers(call))


@transaction.atomic
def record_outcome(call_id: uuid.UUID, *, happened: bool, note: str, actor: Caller) -> None:
    """Say whether an unknown write took place. It is never sent again either way."""
    run, call = _lock(visible_approval(call_id, actor).run_id, call_id)
    actor.require_approver()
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
        with together():
            for call in overdue.order_by("position"):
                why = _("It was not signed off in time.")
                transitions.end_wait(call, run.session_id, State.EXPIRED, why)
        transitions.continue_if_ready(run)


def _lock(run_id: uuid.UUID, call_id: uuid.UUID) -> tuple[Run, ToolCall]:
    run = leases.lock_run(run_id)
    return run, ToolCall.objects.get(pk=call_id)
