"""A batch's page, and the three steps of acting on it: select, confirm, act."""

from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from config.accounts.caller import Caller
from config.accounts.sign_in import SignedInRequest, signed_in
from config.core.errors import Invalid, validate
from sessions.approvals.cards import cards_of, summary_of
from sessions.approvals.equal_writes import equal_writes
from sessions.approvals.inbox import batches
from sessions.approvals.totals import totals_of
from sessions.models import ToolCall


@signed_in
@require_safe
def batch(request: SignedInRequest, turn: str) -> HttpResponse:
    viewer = Caller.of(request.user)
    calls = batches.visible_batch(turn, viewer)
    cards = cards_of(calls, viewer)
    if len(cards) == 1:
        return render(request, "approvals/approval.html", {"card": cards[0]})
    context = {
        "turn": turn,
        "card": cards[0],
        "summary": summary_of(calls),
        "rules": batches.rules_of(cards),
        "tables": batches.tables_of(cards),
        "may_decide": any(card.may_decide for card in cards),
        "may_withdraw": any(card.may_withdraw for card in cards),
    }
    return render(request, "approvals/batch.html", context)


@signed_in
@require_POST
def selection(request: SignedInRequest, turn: str) -> HttpResponse:
    calls = _selected(request, turn, validate(batches.Selection, request.POST.dict()))
    return render(request, "approvals/selection.html", {"summary": summary_of(calls)})


@signed_in
@require_POST
def confirmation(request: SignedInRequest, turn: str) -> HttpResponse:
    """Decides nothing. Its form holds exactly the calls that its totals cover."""
    given = validate(batches.BulkAction, request.POST.dict())
    if not (calls := _selected(request, turn, given)):
        raise Invalid(_("Tick at least one call."), field="calls")
    context = {
        "turn": turn,
        "action": given.action,
        "summary": summary_of(calls),
        "equal_count": len(equal_writes(calls)),
    }
    return render(request, "approvals/confirmation.html", context)


@signed_in
@require_POST
def act(request: SignedInRequest, turn: str) -> HttpResponse:
    given = validate(batches.BulkAction, request.POST.dict())
    result = batches.act_on_batch(turn, given, actor=Caller.of(request.user))
    context = {"action": given.action, "result": result, "totals": totals_of(result.done)}
    return render(request, "approvals/bulk_result.html", context)


def _selected(request: SignedInRequest, turn: str, given: batches.Selection) -> list[ToolCall]:
    ids = set(given.calls)
    return [call for call in batches.visible_batch(turn, Caller.of(request.user)) if call.pk in ids]
