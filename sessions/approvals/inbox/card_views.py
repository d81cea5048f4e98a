"""An approval's own page, and its card's buttons. Each button answers with the new card."""

import uuid

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST, require_safe

from config.accounts.caller import Caller
from config.accounts.sign_in import SignedInRequest, signed_in
from config.core.checking import validate
from sessions.approvals.cards import card_of
from sessions.approvals.decisions import decide_call
from sessions.approvals.inputs import DecisionInput, OutcomeInput
from sessions.approvals.unknown_outcomes import record_outcome
from sessions.approvals.visibility import visible_approval, visible_approvals
from sessions.approvals.withdrawing import withdraw_call


@signed_in
@require_safe
def approval(request: SignedInRequest, call_id: uuid.UUID) -> HttpResponse:
    viewer = Caller.of(request.user)
    call = visible_approval(call_id, viewer)
    batch_size = visible_approvals(viewer).filter(run=call.run_id, turn=call.turn).count()
    context = {"card": card_of(call, viewer), "batch_size": batch_size}
    return render(request, "approvals/approval.html", context)


@signed_in
@require_POST
def decide(request: SignedInRequest, call_id: uuid.UUID) -> HttpResponse:
    fields = {name: request.POST.get(name, "") for name in ("decision", "reason", "facts_seen")}
    given = validate(DecisionInput, fields)
    approve, actor = given.decision == "approve", Caller.of(request.user)
    decide_call(
        call_id,
        approve=approve,
        reason=given.reason or "",
        actor=actor,
        facts_seen=given.facts_seen,
    )
    return _show(request, call_id)


@signed_in
@require_POST
def withdraw(request: SignedInRequest, call_id: uuid.UUID) -> HttpResponse:
    withdraw_call(call_id, actor=Caller.of(request.user))
    return _show(request, call_id)


@signed_in
@require_POST
def outcome(request: SignedInRequest, call_id: uuid.UUID) -> HttpResponse:
    happened = {"yes": True, "no": False}.get(request.POST.get("happened", ""))
    fields = {"happened": happened, "note": request.POST.get("note", "")}
    given, actor = validate(OutcomeInput, fields), Caller.of(request.user)
    record_outcome(call_id, happened=given.happened, note=given.note, actor=actor)
    return _show(request, call_id)


def _show(request: SignedInRequest, call_id: uuid.UUID) -> HttpResponse:
    viewer = Caller.of(request.user)
    card = card_of(visible_approval(call_id, viewer), viewer)
    return render(request, "approvals/card.html", {"card": card})
