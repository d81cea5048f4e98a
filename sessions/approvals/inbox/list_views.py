from typing import Any

from django.http import HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from config.accounts.caller import Caller
from config.accounts.sign_in import SignedInRequest, signed_in
from sessions.approvals.cards import cards_of
from sessions.approvals.inbox.lists import Filters, Tab, calls_in, page_of_batches, page_of_calls


@signed_in
@require_safe
def inbox(request: SignedInRequest) -> HttpResponse:
    viewer, number = Caller.of(request.user), request.GET.get("page")
    tab = next((tab for tab in Tab if tab == request.GET.get("tab")), Tab.WAITING)
    filters = Filters(request.GET, viewer)
    calls = filters.narrow(calls_in(tab, viewer))
    counts = {queue: calls_in(queue, viewer).count() for queue in (Tab.WAITING, Tab.UNKNOWN)}
    context: dict[str, Any] = {
        "tab": tab,
        "tabs": [(each, counts.get(each)) for each in Tab],
        "is_queue": tab in counts,
        "filters": filters,
    }
    if tab == Tab.UNKNOWN:
        page = page_of_calls(calls, number)
        context["cards"] = cards_of(list(page), viewer)
    else:
        page, batches = page_of_batches(calls, number, oldest_first=tab == Tab.WAITING)
        first_cards = cards_of([first for first, _summary in batches], viewer)
        summaries = [summary for _first, summary in batches]
        context["entries"] = list(zip(first_cards, summaries, strict=True))
    return render(request, "approvals/inbox.html", context | {"page": page})


@signed_in
@require_safe
def count(request: SignedInRequest) -> HttpResponse:
    return JsonResponse({"waiting": calls_in(Tab.WAITING, Caller.of(request.user)).count()})
