"""The pages on which a person connects their own account to a server."""

from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET, require_POST

from config.accounts.caller import Caller
from config.accounts.profile_sections import profile_section
from config.accounts.sign_in import SignedInRequest, signed_in
from mcp_servers.calls import Endpoint
from mcp_servers.models import McpServer
from mcp_servers.oauth import connecting
from mcp_servers.oauth.grants import grant_of, is_fully_connected, servers_to_connect

MAX_RETURN_PATH_LENGTH = 500


def site_of(request: HttpRequest) -> str:
    return settings.PUBLIC_URL or f"{request.scheme}://{request.get_host()}"


@signed_in
@require_GET
def connect(request: SignedInRequest, name: str) -> HttpResponse:
    """It links to the issuer, and says who that is: a redirect would go wherever a server said."""
    server = get_object_or_404(servers_to_connect(), name=name)
    try:
        url = connecting.start_connecting(
            server, site=site_of(request), then=_return_path(request), **_who(request)
        )
    except connecting.ConnectingFailed as failure:
        return _failed(request, server, failure)
    context = {"server": server, "then": _return_path(request), "url": url}
    return render(request, "mcp_servers/connect.html", {**context, "host": urlsplit(url).netloc})


@signed_in
@require_GET
def callback(request: SignedInRequest, name: str, issuer: str) -> HttpResponse:
    server = get_object_or_404(servers_to_connect(), name=name)
    url = site_of(request) + request.get_full_path()
    try:
        then = connecting.finish_connecting(server, url, **_who(request))
    except connecting.ConnectingFailed as failure:
        return _failed(request, server, failure)
    if not then.startswith(reverse("chat")):  # A conversation says so in its own place.
        messages.success(request, _("Your “%s” account is connected.") % server)
    return redirect(then)


@signed_in
@require_POST
def disconnect(request: SignedInRequest, name: str) -> HttpResponse:
    server = get_object_or_404(servers_to_connect(), name=name)
    message = _("Your “%s” account is disconnected.") % server
    if not connecting.disconnect(server, actor=Caller.of(request.user)):
        message += " " + _("Its provider may still list Countersign. You can remove it there.")
    messages.success(request, message)
    return redirect("profile")


@profile_section
def connections(request: SignedInRequest) -> str:
    caller = Caller.of(request.user)
    rows = [
        {
            "server": server,
            "has_grant": grant_of(Endpoint.of(server), caller).exists(),
            "is_connected": is_fully_connected(Endpoint.of(server), caller),
        }
        for server in servers_to_connect()
    ]
    return render_to_string("mcp_servers/connections.html", {"rows": rows}, request)


def _who(request: SignedInRequest) -> dict[str, Any]:
    return {"actor": Caller.of(request.user), "browser": request.session.session_key}


def _return_path(request: HttpRequest) -> str:
    path = request.GET.get("next", "")
    is_plain = path.startswith("/") and path.isprintable() and len(path) <= MAX_RETURN_PATH_LENGTH
    return path if is_plain and url_has_allowed_host_and_scheme(path, None) else reverse("profile")


def _failed(
    request: HttpRequest, server: McpServer, failure: connecting.ConnectingFailed
) -> HttpResponse:
    context = {"server": server, "then": failure.then or reverse("profile"), "failure": failure}
    return render(request, "mcp_servers/connect.html", context, status=400)
