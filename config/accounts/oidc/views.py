"""The views import `protocol` when they are first used, so that start-up does not pay for it."""

from django.conf import settings
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from config.accounts.oidc.claims import read_claims
from config.accounts.oidc.people import LINKING_TIME, recognise
from config.accounts.oidc.provider import Provider
from config.accounts.second_factor.codes import in_fours
from config.accounts.sign_in import enter, our_page
from config.core.errors import Refusal


@never_cache
@require_GET
def start(request: HttpRequest) -> HttpResponse:
    """Reached by a link: a form's redirects, wherever they led, would fall under `form-action`."""
    provider, wanted = _provider(), our_page(request.GET.get("next", ""), request)
    from config.accounts.oidc.protocol import leave_for

    try:
        return leave_for(provider, request, wanted)
    except Refusal as refusal:
        return _failed(request, refusal, wanted)


@never_cache
@require_GET
def callback(request: HttpRequest) -> HttpResponse:
    provider = _provider()
    from config.accounts.oidc.protocol import return_from

    try:
        claims, wanted = return_from(provider, request)
        account = recognise(provider, read_claims(provider, claims))
    except Refusal as refusal:
        return _failed(request, refusal)
    if account.user is None:
        context = {"code": in_fours(account.linking_code), "days": LINKING_TIME.days}
        return render(request, "accounts/not_linked.html", context, status=403)
    response = enter(request, account.user, wanted, by="company account")
    if account.groups_were_missing:
        warning = _(
            "Your company's sign-in did not say which groups you are in, so you have none of the "
            "rights that come from them. If you need any, tell an administrator."
        )
        messages.warning(request, warning)
    return response


def _provider() -> Provider:
    if settings.OIDC is None:
        raise Http404
    return settings.OIDC


def _failed(request: HttpRequest, refusal: Refusal, wanted: str = "") -> HttpResponse:
    context = {"refusal": refusal, "next": wanted}
    return render(request, "accounts/company_failed.html", context, status=refusal.status)
