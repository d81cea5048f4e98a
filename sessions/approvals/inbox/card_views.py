"""An approval's own page, and its card's buttons. Each button answers with the new card."""

import uuid

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST, require_safe

from config.accounts.caller import Caller
from config.accounts.sign_in import SignedInRequest, signed_in
from config.core.errors import validate
from sessions.approvals import decisions
from sessions.approvals.cards import card_of
from sessions.approvals.signatures import visible_approvals


@signed_in
@require_safe
def approval(request: SignedInRequest, call_id: uuid.UUID) -> HttpResponse:
    viewer = Caller.of(request.user)
    call = decisions.visible_approval(call_id, viewer)
    batch_size = visible_approvals(viewer).filter(run=call.run_id, turn=call.turn).count()
    context = {"card": card_of(call, viewer), "batch_size": batch_size}
    return render(request, "approvals/approval.html", context)


@signed_in
@require_POST
def decide(request: SignedInRequest, call_id: uuid.UUID) -> HttpResponse:
    fields = {name: request.POST.get(name, "") for name in ("decision", "reason", "facts_seen")}
    given = validate(decisions.DecisionInput, fields)
    approve, actor = given.decision == "approve", Caller.of(request.user)
    decisions.decide_call(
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
    decisions.withdraw_call(call_id, actor=Caller.of(request.user))
    return _show(request, call_id)


@signed_in
@require_POST
def record_outcome(request: SignedInRequest, call_id: uuid.UUID) -> HttpResponse:
    happened = {"yes": True, "no": False}.get(request.POST.get("happened", ""))
    fields = {"happened": happened, "note": request.POST.get("note", "")}
    given, actor = validate(decisions.OutcomeInput, fields), Caller.of(request.user)
    decisions.record_outcome(call_id, happened=given.happened, note=given.note, actor=actor)
    return _show(request, call_id)


def _show(request: SignedInRequest, call_id: uuid.UUID) -> HttpResponse:
    viewer = Caller.of(request.user)
    card = card_of(decisions.visible_approval(call_id, viewer), viewer)
    return render(request, "approvals/card.html", {"card": card})
