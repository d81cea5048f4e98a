"""Reading a server's tools into the catalogue."""

from dataclasses import dataclass, field
from typing import Any

from django.db import transaction
from django.dispatch import Signal
from django.utils import timezone
from django.utils.translation import gettext as _

from config.accounts.caller import Caller
from config.accounts.roles import INTEGRATORS
from config.core.breakers import count_success
from config.core.errors import Invalid, Unavailable
from config.core.exact_json import canonical
from config.core.fields import without_nul
from config.core.identity import live_signer
from config.core.installation import read_live_stamp
from config.core.outbound import run_apart
from mcp_servers import connectors
from mcp_servers.calls import Endpoint, NotConnected, ServerUnreachable, ToolDefinition
from mcp_servers.models import CONNECTORS, McpServer, Tool, Transport, definition_hash


@dataclass
class Discovery:
    """Names of tools."""

    added: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)


class ListsOnlyToUsers(Unavailable):
    """The server is up, and wants a token that this caller does not have."""


tools_changed = Signal()
"""Sent with `server` and `found`, inside the transaction, unless it is the first reading."""


def discover_tools(server: McpServer, *, actor: Caller) -> Discovery:
    """Ask the server, then update the catalogue. Call it outside a transaction: it waits."""
    actor.require_role(INTEGRATORS)
    if server.transport == Transport.PYTHON:
        raise Invalid(_("The tools of “%s” come from code, at start-up.") % server)
    if server.is_connector:
        _probe(server)
        return Discovery()
    endpoint = Endpoint.of(server)
    try:
        definitions = fetch_definitions(endpoint, actor=actor)
    except Unavailable as error:
        is_up = isinstance(error, ListsOnlyToUsers)
        problem = "" if is_up and server.discovered_at else error.message
        row = McpServer.objects.filter(pk=server.pk)
        row.update(discovery_error=problem, checked_at=timezone.now())
        if is_up:
            count_success(endpoint.breaker_subject)
        raise
    count_success(endpoint.breaker_subject)
    # Asked as nobody, such a server may show fewer tools than it shows to people.
    return store_definitions(server, definitions, is_partial=sees_only_part(server, actor))


def _probe(server: McpServer) -> None:
    """A connector lists no tools, so it is only asked whether it is there."""
    endpoint, problem = Endpoint.of(server), ""
    try:
        run_apart(connectors.check(endpoint))
    except ServerUnreachable as error:
        problem = _("“%(name)s” could not be reached: %(why)s.") % {"name": server, "why": error}
    row = McpServer.objects.filter(pk=server.pk)
    row.update(discovery_error=problem, checked_at=timezone.now())
    if problem:
        raise Unavailable(problem)
    count_success(endpoint.breaker_subject)


def sees_only_part(server: McpServer, actor: Caller) -> bool:
    return actor.is_command and Endpoint.of(server).has_token_per_user


def fetch_definitions(endpoint: Endpoint, *, actor: Caller) -> list[ToolDefinition]:
    from mcp_servers.client import list_tools  # The SDK takes a second to load.

    actor.require_role(INTEGRATORS)
    if endpoint.transport in CONNECTORS:
        raise Invalid(_("“%s” lists no tools: an integrator defines them.") % endpoint.name)
    identity = live_signer(read_live_stamp()).sign({"sub": actor.username, "aud": endpoint.name})
    try:
        return run_apart(list_tools(endpoint, actor, identity))
    except ServerUnreachable as error:
        message = _("The tools of the MCP server “%(name)s” could not be read: %(why)s.")
        kind = ListsOnlyToUsers if isinstance(error, NotConnected) else Unavailable
        raise kind(message % {"name": endpoint.name, "why": error}) from None


@transaction.atomic
def store_definitions(
    server: McpServer, definitions: list[ToolDefinition], *, is_partial: bool = False
) -> Discovery:
    """A new tool has no effect set, so it counts as a write until an integrator says otherwise."""
    row, now = McpServer.objects.filter(pk=server.pk), timezone.now()
    was_read_before = row.exclude(discovered_at=None).exists()
    row.update(discovered_at=now, checked_at=now, discovery_error="")
    found = Discovery()
    known = {tool.name: tool for tool in server.tools.select_for_update(no_key=True).order_by("pk")}
    for definition in definitions:
        tool = known.pop(definition.name, None) or Tool(server=server, name=definition.name)
        values = {**_definition_values(tool, definition), "listed": True}
        values["read_only_hint"] = definition.read_only_hint
        values["output_schema"] = definition.output_schema
        if any(canonical(getattr(tool, name)) != canonical(new) for name, new in values.items()):
            was_offered_as = tool.offered_hash if tool.pk and tool.listed else None
            vars(tool).update(values)
            tool.save()
            if was_offered_as is None and not tool.changed_definition:
                found.added.append(tool.name)
            elif was_offered_as != tool.offered_hash:
                found.changed.append(tool.name)
    for tool in known.values():
        if tool.listed and not is_partial:
            found.removed.append(tool.name)
            tool.listed = False
            tool.save()
    if was_read_before and found != Discovery() and server.transport != Transport.PYTHON:
        tools_changed.send(McpServer, server=server, found=found)
    return found


def _definition_values(tool: Tool, definition: ToolDefinition) -> dict[str, object]:
    offered: dict[str, Any] = {
        "description": without_nul(definition.description),
        "input_schema": definition.input_schema,
    }
    if tool.pk and definition_hash(**offered) == tool.accepted_hash:
        return {"changed_definition": None}
    if tool.pk and tool.server.transport != Transport.PYTHON:
        return {"changed_definition": offered}
    return offered
