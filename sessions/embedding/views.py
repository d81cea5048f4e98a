"""The frame that a host's page holds, and its calls to sign in and out."""

import uuid

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils import translation
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST, require_safe

from config.core.checking import parse_body
from config.core.errors import Forbidden
from config.core.shapes import Frozen
from sessions.embedding import visits
from sessions.embedding.responses import framing_policy, keep_cookies_to_visit


class _SignOut(Frozen):
    visit: uuid.UUID


@never_cache
@require_safe
def frame(request: HttpRequest, slug: str) -> HttpResponse:
    """Anyone may load it, so it says nothing of the agent or of a person."""
    origin = request.GET.get("origin", "")
    embedding = visits.embedding_at(slug, origin)
    try:
        language = translation.get_supported_language_variant(
            request.GET.get("language", "").lower()
        )
    except LookupError:
        language = ""
    theme = request.GET.get("theme")
    context = {
        "slug": slug,
        "origin": origin,
        "chosen_language": language,
        "theme": theme if theme in ("light", "dark") else "",
    }
    with translation.override(language or translation.get_language()):
        response = render(request, "embedding/frame.html", context)
    response["Content-Security-Policy"] = framing_policy(embedding)
    response.xframe_options_exempt = True
    return response


def _from_own_frame(request: HttpRequest) -> bytes:
    """In place of a CSRF token, which would need a cookie. No page can forge this header."""
    if request.headers.get("Sec-Fetch-Site") != "same-origin":
        raise Forbidden(_("Only the chat's own frame may call this, over HTTPS."))
    return request.body


@never_cache
@csrf_exempt
@require_POST
def sign_in(request: HttpRequest, slug: str) -> HttpResponse:
    visit = visits.sign_in(slug, parse_body(visits.SignIn, _from_own_frame(request)))
    response = JsonResponse({"visit": visit.pk, "root": visits.path_of(visit)})
    response.set_cookie(visits.COOKIE, visits.secret_of(visit.pk), max_age=visits.LIFETIME)
    keep_cookies_to_visit(response, visit)
    return response


@csrf_exempt
@require_POST
def sign_out(request: HttpRequest, slug: str) -> HttpResponse:
    visits.sign_out(slug, parse_body(_SignOut, _from_own_frame(request)).visit)
    return HttpResponse(status=204)
