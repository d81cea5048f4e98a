"""Signing for or against a call, and signing it off once its quorum is met."""

import uuid
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.db.models import Count, prefetch_related_objects
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from config.accounts.caller import Caller, present_caller
from config.core.errors import Conflict, Forbidden, Invalid, Refusal
from config.core.prepared import Insert
from sessions.approvals import transitions
from sessions.approvals.business_keys import repeats_among
from sessions.approvals.cases import close_cases, open_case
from sessions.approvals.equal_writes import is_duplicate
from sessions.approvals.expiring import expire_calls_of
from sessions.approvals.locking import lock_call, locked_approvals
from sessions.approvals.recording import record
from sessions.approvals.signatures import (
    may_sign,
    standing_approvers,
    still_missing,
    why_not_eligible,
)
from sessions.approvals.visibility import visible_approval
from sessions.engine.planning import ACCEPTED, PROPOSE_PLAN
from sessions.models import Run, Signature, ToolCall

State = ToolCall.State
Review = ToolCall.Review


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
    with locked_approvals(run_id, ids, actor) as (run, calls, refused):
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


def _decide(
    run: Run, call: ToolCall, verdict: _Verdict, actor: Caller, *, is_repeat: bool, is_twin: bool
) -> None:
    """It raises a Refusal only before it has changed anything."""
    approve, reason = verdict.approve, verdict.reason
    earlier = next((given for given in call.signatures.all() if given.user_id == actor.id), None)
    if not earlier and not may_sign(call, actor):
        raise Forbidden(why_not_eligible(call, actor))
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
    # As a subquery, or SQLite reads every call, in the order that it groups by.
    open_calls = ToolCall.objects.filter(expires_at__gt=timezone.now()).values("pk")
    waiting = ToolCall.objects.filter(pk__in=open_calls).only("run", "signers")
    for seen in waiting.annotate(given=Count("signatures")).filter(given__gt=0):
        if seen.given >= sum(signers["quorum"] for signers in seen.signers):
            with transaction.atomic():
                run, call = lock_call(seen.run_id, seen.pk)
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
