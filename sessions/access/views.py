from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from agents.access import requests
from agents.access.offers import MAX_LISTED, Offer, offer_of, offers_to
from agents.access.survey import Survey
from agents.models.access import MAX_REASON_LENGTH
from config.accounts.caller import Caller, present_caller
from config.accounts.sign_in import SignedInRequest, signed_in
from config.core.errors import Refusal
from sessions.chat.listing import conversation_list

REQUESTS_SHOWN = 100


@signed_in
@require_safe
def own_access(request: SignedInRequest) -> HttpResponse:
    caller, stamp = present_caller(request.user.pk)
    context = {
        "requests": requests.own_requests(caller)[:REQUESTS_SHOWN],
        "offers": offers_to(caller, stamp),
        "lines": list(Survey(stamp).uses_of(caller)),
    }
    return render(request, "access/own.html", context | conversation_list(caller))


@signed_in
@require_http_methods(["GET", "HEAD", "POST"])
def ask(request: SignedInRequest, topic: str, name: str) -> HttpResponse:
    caller, stamp = present_caller(request.user.pk)
    offer, is_sent = offer_of(topic, name, caller, stamp), request.method == "POST"
    given = request.POST if is_sent else request.GET
    codes, reason = "\n".join(given.getlist("codes")).splitlines(), request.POST.get("reason", "")
    problem = None
    if is_sent:
        try:
            requests.request_access(topic, name, reason=reason, codes=codes, actor=caller)
        except Refusal as refusal:
            problem = refusal
        else:
            messages.success(request, _("Your request was sent. The answer will show here."))
            return redirect("access")
    context: dict[str, Any] = {
        "offer": offer,
        "choices": _choices(offer),
        "codes": codes,
        "reason": reason,
        "problem": problem,
        "max_length": MAX_REASON_LENGTH,
        **conversation_list(caller),
    }
    return render(request, "access/ask.html", context, status=problem.status if problem else 200)


@signed_in
@require_POST
def withdraw(request: SignedInRequest, request_id: int) -> HttpResponse:
    requests.withdraw_request(request_id, actor=Caller.of(request.user))
    return redirect("access")


def _choices(offer: Offer) -> list[tuple[str, str]]:
    labels = offer.values.labels if offer.values else {}
    return list(labels.items()) if len(labels) <= MAX_LISTED else []
