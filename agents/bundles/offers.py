"""Asking a bundle's servers for their tools, at the address and with the token that it means."""

import os
from copy import copy

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from agents.bundles.changes import Changes
from agents.bundles.reading import BundledServer
from agents.bundles.shapes import (
    CONNECTION_KEYS,
    LOCAL_TRANSPORTS,
    check_as_column,
)
from config.accounts.roles import INTEGRATORS
from config.core.errors import Unavailable
from mcp_servers.calls import Endpoint, ToolDefinition
from mcp_servers.discovery import fetch_definitions
from mcp_servers.models import McpServer

Offer = list[ToolDefinition] | Unavailable | None
"""A server's answer when asked for its tools. None if it was not asked."""


def ask_for_tools(server: BundledServer, changes: Changes) -> Offer:
    """Call it outside a transaction: it waits."""
    entry = server.entry
    row = McpServer.objects.filter(name=entry.name).first() or McpServer(name=entry.name)
    if is_local(server, row) or not changes.actor.has_role(INTEGRATORS):
        return None
    wanted = copy(row)
    vars(wanted).update(entry.model_dump(include=CONNECTION_KEYS, exclude_none=True, mode="json"))
    wanted.url, wanted.token = address_and_token(server, row, changes)
    if is_moved(server, row):
        wanted.oauth_client_secret = ""
    is_known = Endpoint.of(wanted) == Endpoint.of(row)
    if not wanted.url or (row.pk and not is_known and not changes.update_live):
        return None
    if row.is_connector or wanted.is_connector or address_problems(wanted):
        return None
    if not is_known and not changes.may_connect:
        changes.refuse(server.url_place, _would_connect(wanted.url, entry.token_env))
        return None
    try:
        return fetch_definitions(Endpoint.of(wanted), actor=changes.actor)
    except Unavailable as error:
        return error


def is_local(server: BundledServer, row: McpServer) -> bool:
    return server.entry.transport in LOCAL_TRANSPORTS or row.transport in LOCAL_TRANSPORTS


def address_problems(row: McpServer) -> list[str]:
    """Its other checks may need a secret that only the console takes."""
    try:
        row.clean()
    except ValidationError as error:
        return error.message_dict.get("url", [])
    return []


def _would_connect(url: str, variable: str | None) -> str:
    text = _("Reading its tools contacts %s.") % url
    if variable:
        text += " " + _("That sends it the value of %s.") % variable
    return text + " " + _("If you trust it, choose “Contact new addresses” (connect).")


def is_moved(server: BundledServer, row: McpServer) -> bool:
    return row.is_moved_by(
        server.entry.model_dump(include={"url", "oauth_issuer"}, exclude_none=True)
    )


def address_and_token(server: BundledServer, row: McpServer, changes: Changes) -> tuple[str, str]:
    """The stored token stays with the stored address."""
    url = server.entry.url or row.url
    stored = "" if is_moved(server, row) else row.token
    variable, place = server.entry.token_env, server.place / "token_env"
    if not variable:
        return url, stored
    if not changes.actor.has_role(INTEGRATORS):
        changes.require_integrator(place)
        return url, stored
    token = os.environ.get(variable, "").strip() or stored
    try:
        check_as_column(McpServer, "token", token)
    except ValueError as error:
        changes.refuse(place, f"{variable}: {error}")
        return url, stored
    if not token:
        changes.refuse(place, _("The environment variable %s is not set.") % variable)
    return url, token
