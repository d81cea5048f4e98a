"""Serves the ordinary chat below a visit's address, to the visit's person and nobody else."""

import re
import uuid
from typing import Any

from django.contrib.messages.storage.cookie import CookieStorage
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import Resolver404, resolve
from django.utils.cache import add_never_cache_headers
from django.utils.translation import gettext as _

from config.core.errors import NotAuthenticated, NotFound
from config.core.middleware import View, refusal_response
from sessions.embedding.reach import is_within_reach
from sessions.embedding.responses import framing_policy, keep_cookies_to_visit
from sessions.embedding.visits import VISITS, cookies_of, standing_visit, within_visit

_BELOW_A_VISIT = re.compile(VISITS + r"([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})(/.*)")
_MESSAGES = CookieStorage.cookie_name


def embedded_pages(get_response: View) -> View:
    """Ahead of all that reads cookies: an ordinary sign-in must count for nothing here."""

    def middleware(request: Any) -> HttpResponse:
        address = _BELOW_A_VISIT.fullmatch(request.path_info)
        if address is None:
            return get_response(request)
        try:
            visit = standing_visit(uuid.UUID(address[1]), request.COOKIES)
        except NotAuthenticated as refusal:
            return refusal_response(request, refusal)
        request.visit, request.path_info = visit, address[2]
        kept = {name: value for name, value in request.COOKIES.items() if name == _MESSAGES}
        request.COOKIES = cookies_of(visit) | kept
        with within_visit(visit):
            response = get_response(request)
        for name in response.cookies.keys() - {_MESSAGES}:
            del response.cookies[name]
        keep_cookies_to_visit(response, visit)
        add_never_cache_headers(response)
        # A download has a policy of its own, and stays unframeable.
        if "Content-Security-Policy" not in response:
            response["Content-Security-Policy"] = framing_policy(visit.embedding)
            del response["X-Frame-Options"]
        return response

    return middleware


def embedded_user(get_response: View) -> View:
    """After Django's own authentication, which has found nobody."""

    def middleware(request: Any) -> HttpResponse:
        visit = getattr(request, "visit", None)
        if visit is None:
            return get_response(request)
        request.user = visit.user
        if request.path_info == "/":
            return HttpResponse(status=204)  # The frame asks whether its cookie was kept.
        if request.path_info == "/chat/":
            start = redirect("chat-new", visit.embedding.agent.slug)
            # What the skipped page would have said must not turn up later, on another.
            start.delete_cookie(_MESSAGES)
            return start
        try:
            is_open = is_within_reach(visit, resolve(request.path_info), request)
        except Resolver404:
            is_open = False
        return get_response(request) if is_open else _out_of_reach(request)

    return middleware


def _out_of_reach(request: Any) -> HttpResponse:
    if request.method != "GET" or "HX-Request" in request.headers:
        return refusal_response(request, NotFound(_("This is not part of this chat.")))
    # One slash only: two would lead to another site.
    outside = "/" + request.get_full_path_info().lstrip("/")
    return render(request, "embedding/outside.html", {"outside": outside}, status=404)
