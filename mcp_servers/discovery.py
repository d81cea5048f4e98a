"""Reading a server's tools into the catalogue."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from config.accounts.caller import Caller
from config.accounts.roles import INTEGRATORS
from config.core.errors import Unavailable
from config.core.fields import without_nul
from config.core.identity import live_signer
from config.core.installation import read_live_stamp
from config.core.outbound import close_http_sessions
from mcp_servers.calls import Endpoint, ServerUnreachable, ToolDefinition
from mcp_servers.models import McpServer, Tool


@dataclass
class Discovery:
    """Names of tools."""

    added: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)


def discover_tools(server: McpServer, *, actor: Caller) -> Discovery:
    """Ask the server, then update the catalogue. Call it outside a transaction: it waits."""
    try:
        definitions = fetch_definitions(
            Endpoint(server.name, server.url, server.token), actor=actor
        )
    except Unavailable as error:
        McpServer.objects.filter(pk=server.pk).update(discovery_error=error.message)
        raise
    return store_definitions(server, definitions)


def fetch_definitions(endpoint: Endpoint, *, actor: Caller) -> list[ToolDefinition]:
    from mcp_servers.client import list_tools  # The SDK takes a second to load.

    actor.require_role(INTEGRATORS)
    identity = live_signer(read_live_stamp()).sign({"sub": actor.username, "aud": endpoint.name})

    async def fetch() -> list[ToolDefinition]:
        try:
            definitions = await list_tools(endpoint, {"X-Caller-Identity": identity})
        finally:
            await close_http_sessions()
        if any(len(tool.name) > 200 or not tool.name.isprintable() for tool in definitions):
            raise ServerUnreachable("a tool's name is too long or holds a control character")
        return definitions

    try:
        # A thread of its own, so that it makes no difference whether this one has a loop.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, fetch()).result()
    except ServerUnreachable as error:
        message = _("The tools of the MCP server “%(name)s” could not be read: %(why)s.")
        raise Unavailable(message % {"name": endpoint.name, "why": error}) from None


@transaction.atomic
def store_definitions(server: McpServer, definitions: list[ToolDefinition]) -> Discovery:
    """A new tool has no effect set, so it counts as a write until an integrator says otherwise."""
    row = McpServer.objects.filter(pk=server.pk)
    row.update(discovered_at=timezone.now(), discovery_error="")
    found = Discovery()
    known = {tool.name: tool for tool in server.tools.select_for_update(no_key=True).order_by("pk")}
    for definition in definitions:
        tool = known.pop(definition.name, None) or Tool(server=server, name=definition.name)
        values = {
            "description": without_nul(definition.description),
            "input_schema": definition.input_schema,
            "read_only_hint": definition.read_only_hint,
            "listed": True,
        }
        if any(getattr(tool, name) != value for name, value in values.items()):
            (found.changed if tool.pk else found.added).append(tool.name)
            vars(tool).update(values)
            tool.save()
    for tool in known.values():
        if tool.listed:
            found.removed.append(tool.name)
            tool.listed = False
            tool.save()
    return found
