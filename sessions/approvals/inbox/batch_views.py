"""A batch's page, and the three steps of acting on it: select, confirm, act."""

import io

from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST, require_safe

from config.accounts.caller import Caller
from config.accounts.sign_in import SignedInRequest, signed_in
from config.core.checking import validate
from config.core.console.downloads import download
from sessions.approvals.cards import card_of, cards_of
from sessions.approvals.equal_writes import equal_writes, same_keys
from sessions.approvals.inbox import batches
from sessions.approvals.inbox.batch_export import write_batch
from sessions.approvals.inbox.tables import rules_of, tables_of
from sessions.approvals.summaries import IS_RECALLED, STANDINGS, summary_of
from sessions.approvals.totals import totals_of
from sessions.batches.pausing import resume_batch
from sessions.register.exports import FORMATS

ROWS_PER_PAGE = 100


def _seen(request: SignedInRequest, turn: str) -> batches.SeenBatch:
    return batches.seen_batch(turn, Caller.of(request.user))


@signed_in
@require_safe
def batch(request: SignedInRequest, turn: str) -> HttpResponse:
    seen = _seen(request, turn)
    calls, summary = seen.calls.order_by("position"), seen.summary
    first = calls[0]
    if summary.count == 1 and not seen.queries:
        return render(request, "approvals/approval.html", {"card": card_of(first, seen.viewer)})
    marked = {
        "duplicates": seen.is_duplicate,
        "changed": seen.has_changed_facts,
        "cases": IS_RECALLED,
    }
    tests = {key: test for key, (_label, test) in STANDINGS.items()} | marked
    shown = request.GET.get("show", "") if request.GET.get("show") in tests else ""
    paginator = Paginator(calls.filter(tests.get(shown, Q())), ROWS_PER_PAGE)
    page = paginator.get_page(request.GET.get("page"))
    rules = rules_of(calls)
    examples = calls.filter(position__in=[rule.example_position for rule in rules])
    card, *others = cards_of([first, *page, *examples], seen.viewer)
    cards, by_position = others[: len(page)], {each.step.call.position: each for each in others}
    to_decide = seen.to_decide.aggregate(
        all=Count("pk"), held=Count("pk", filter=seen.is_held_back)
    )
    context = {
        "batch": seen,
        "turn": turn,
        "card": card,
        "rolled_back_version": max(each.rolled_back_version or 0 for each in (card, *others)),
        "summary": summary,
        "names_fields": len({t.field for each in summary.standings for t in each.totals}) > 1,
        "others": 0 if seen.is_own else seen.every_call.count() - summary.count,
        "marked": {name: calls.filter(test).count() for name, test in marked.items()},
        "shown": shown,
        "page": page,
        "rules": [(rule.text, by_position[rule.example_position]) for rule in rules],
        "tables": tables_of(cards, rules),
        "to_decide": to_decide["all"],
        "to_approve": to_decide["all"] - to_decide["held"],
        "to_withdraw": seen.to_withdraw.count(),
    }
    return render(request, "approvals/batch.html", context)


@signed_in
@require_safe
def glance(request: SignedInRequest, turn: str) -> HttpResponse:
    """The card that stands for it in a conversation."""
    seen = _seen(request, turn)
    is_rehearsal = any(started.call.rehearsal for started in seen.queries)
    template = "playground/batch.html" if is_rehearsal else "chat/batch.html"
    return render(request, template, {"batch": seen})


@signed_in
@require_safe
def export(request: SignedInRequest, turn: str, extension: str) -> StreamingHttpResponse:
    write_batch(_seen(request, turn).calls, extension, file := io.BytesIO())
    name = f"batch-{turn[:8]}.{extension}"
    return download(file, name=name, content_type=FORMATS[extension].content_type)


@signed_in
@require_POST
def resume(request: SignedInRequest, turn: str) -> HttpResponse:
    seen = _seen(request, turn)
    for paused in seen.paused:
        resume_batch(paused.pk, actor=seen.viewer)
    return HttpResponse(status=204)


@signed_in
@require_POST
def selection(request: SignedInRequest, turn: str) -> HttpResponse:
    given, seen = validate(batches.Selection, request.POST.dict()), _seen(request, turn)
    context = {"summary": summary_of(seen.ticked(given), seen.run_id, turn)}
    return render(request, "approvals/selection.html", context)


@signed_in
@require_POST
def confirmation(request: SignedInRequest, turn: str) -> HttpResponse:
    """Decides nothing. Its form holds exactly the calls that its totals cover."""
    given, seen = validate(batches.Intention, request.POST.dict()), _seen(request, turn)
    proposal = batches.calls_to_confirm(seen, given)
    context = {
        "turn": turn,
        "action": given.action,
        "scope": given.scope,
        "is_from_query": bool(seen.queries),
        "proposal": proposal,
        "ids": "".join(f"{call.pk} " for call in proposal.calls),
        "totals": totals_of(proposal.calls),
    }
    if given.action == "approve":
        context["equal_count"] = len(equal_writes(proposal.calls))
        context["recalled_count"] = sum(bool(call.earlier_cases) for call in proposal.calls)
        earlier = same_keys(proposal.calls).values()
        context["rejected_count"] = sum(not other.is_duplicate for other in earlier)
    return render(request, "approvals/confirmation.html", context)


@signed_in
@require_POST
def act(request: SignedInRequest, turn: str) -> HttpResponse:
    given, seen = validate(batches.BulkAction, request.POST.dict()), _seen(request, turn)
    return _report(request, seen, given.action, batches.act_on_batch(seen, given))


@signed_in
@require_POST
def withdraw_rest(request: SignedInRequest, turn: str) -> HttpResponse:
    seen = _seen(request, turn)
    return _report(request, seen, "withdraw", batches.withdraw_rest(seen))


def _report(
    request: SignedInRequest, seen: batches.SeenBatch, action: str, result: batches.BulkResult
) -> HttpResponse:
    context = {
        "action": action,
        "is_from_query": bool(seen.queries),
        "result": result,
        "totals": totals_of(result.done),
    }
    return render(request, "approvals/bulk_result.html", context)
