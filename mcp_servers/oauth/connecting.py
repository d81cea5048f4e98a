"""Connecting and disconnecting one's own account. Call these outside a transaction: they wait."""

from typing import TYPE_CHECKING

from django.db import transaction
from django.urls import reverse
from django.utils.translation import gettext as _

from config.accounts.caller import Caller
from config.core import audit
from config.core.errors import Unavailable
from config.core.outbound import run_apart
from mcp_servers.calls import Endpoint, ServerUnreachable
from mcp_servers.models import McpServer
from mcp_servers.oauth.grants import grant_of

if TYPE_CHECKING:
    from mcp_servers.oauth.flows import Flows


class ConnectingFailed(Unavailable):
    def __init__(self, server: McpServer, why: object, then: str = "") -> None:
        message = _("Your “%(name)s” account was not connected: %(why)s.")
        super().__init__(message % {"name": server.name, "why": why})
        self.then = then


def _flows(server: McpServer, actor: Caller) -> "Flows":
    from mcp_servers.oauth.flows import Flows  # The SDK takes a second to load.

    return Flows(Endpoint.of(server), actor)


def callback_path(server: McpServer) -> str:
    """One for each server and issuer, so that no issuer can be given another's code."""
    from mcp.client.oauth import issuer_hash

    path = reverse("connect-callback", args=[server.name, "-"]).removesuffix("-/")
    return f"{path}{issuer_hash(server.oauth_issuer) if server.oauth_issuer else '{issuer_hash}'}/"


def start_connecting(
    server: McpServer, *, actor: Caller, browser: str, site: str, then: str
) -> str:
    """The issuer's page. Only this person, in this `browser` session, can come back from it."""
    if not server.online:
        raise ConnectingFailed(server, _("the server is offline"), then)
    missing = grant_of(Endpoint.of(server), actor).values_list("missing_scopes", flat=True).first()
    # The SDK fills in the issuer's hash itself.
    callback = site + callback_path(McpServer(name=server.name))
    try:
        flows, scopes = _flows(server, actor), (missing or "").split()
        return run_apart(flows.start(browser=browser, callback=callback, then=then, scopes=scopes))
    except ServerUnreachable as error:
        raise ConnectingFailed(server, error, then) from None


def finish_connecting(server: McpServer, callback_url: str, *, actor: Caller, browser: str) -> str:
    """Store the grant, and give the page that the person came from."""
    from mcp.client.oauth import OAuthError

    from mcp_servers.oauth.flows import explain

    try:
        result = run_apart(_flows(server, actor).finish(callback_url, browser=browser))
    except OAuthError as error:
        then = (getattr(error, "data", None) or {}).get("then", "")
        raise ConnectingFailed(server, explain(error), then) from None
    if not result.repeated:
        with transaction.atomic():
            grant_of(Endpoint.of(server), actor).update(missing_scopes="")
            audit.record("connection.made", server, actor=actor.username)
    return result.data["then"]


def disconnect(server: McpServer, *, actor: Caller) -> bool:
    """Delete the grant even if its issuer is down. True if the issuer has revoked it too."""
    if not grant_of(Endpoint.of(server), actor).exists():
        return False
    revoked = run_apart(_flows(server, actor).forget())
    audit.record("connection.removed", server, actor=actor.username, details={"revoked": revoked})
    return revoked
