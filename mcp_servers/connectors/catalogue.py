"""A connector's tools in the catalogue. No server lists them: an integrator defines them."""

import re
from dataclasses import dataclass, field

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from config.accounts.caller import Caller
from config.accounts.roles import INTEGRATORS
from config.core.edits import acting_as
from config.core.errors import Invalid
from config.core.fields import without_nul
from mcp_servers.calls import ToolDefinition
from mcp_servers.connectors.operations import only_reads
from mcp_servers.connectors.rest.operation import operation_of
from mcp_servers.definitions import accept_definition, objections_to
from mcp_servers.effects import save_tool
from mcp_servers.models import (
    CONNECTORS,
    OPERATION,
    Effect,
    McpServer,
    Tool,
    Transport,
    definition_hash,
)

MAX_TOOLS = 2000
TOOL_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_-]{0,199}")


@dataclass
class Defined:
    """Names of tools."""

    added: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    to_accept: list[str] = field(default_factory=list)
    """Of those changed: their calls are denied until the change is accepted on the tool's page."""
    to_review: list[str] = field(default_factory=list)
    """They count as writes until a second person agrees that they only read."""


@transaction.atomic
def define_tools(
    server: McpServer,
    definitions: list[ToolDefinition],
    *,
    actor: Caller,
    replace_all: bool = False,
    accept: bool = True,
) -> Defined:
    """Add or change these tools. With `replace_all`, remove the server's others.

    A change is accepted at once unless published rules object. Pass `accept=False` for
    definitions that the integrator has not read: changes to published tools then wait.
    """
    known = _lock_tools(server, actor)
    names = _checked_names(definitions)
    if server.transport == Transport.REST:
        for definition in definitions:
            operation_of(definition.input_schema)
    others = [tool for tool in known.values() if tool.listed and tool.name not in names]
    if len(names) + (0 if replace_all else len(others)) > MAX_TOOLS:
        raise Invalid(_("A server can have at most %s tools.") % MAX_TOOLS)
    defined = Defined()
    with acting_as(actor.username):
        for definition in definitions:
            if tool := known.get(definition.name):
                _redefine(tool, definition, defined, actor, accept=accept)
            else:
                _add(server, definition, defined, actor)
        for tool in others if replace_all else ():
            _withdraw(tool)
            defined.removed.append(tool.name)
    McpServer.objects.filter(pk=server.pk).update(discovered_at=timezone.now())
    return defined


@transaction.atomic
def remove_tool(tool: Tool, *, actor: Caller) -> None:
    """Its calls are denied from now on. The row stays, as versions and past calls refer to it."""
    stored = _lock_tools(tool.server, actor)[tool.name]
    with acting_as(actor.username):
        _withdraw(stored)


def _lock_tools(server: McpServer, actor: Caller) -> dict[str, Tool]:
    actor.require_role(INTEGRATORS)
    stored = McpServer.objects.select_for_update(no_key=True).get(pk=server.pk)
    if stored.transport not in CONNECTORS:
        raise Invalid(_("“%s” lists its own tools, so they cannot be defined here.") % server)
    tools = stored.tools.select_for_update(no_key=True).order_by("pk")
    return {tool.name: tool for tool in tools}


def _checked_names(definitions: list[ToolDefinition]) -> set[str]:
    names: set[str] = set()
    for definition in definitions:
        if not TOOL_NAME.fullmatch(definition.name):
            message = _("A tool's name is up to 200 letters, digits, hyphens and underscores.")
            raise Invalid(message, field="name")
        if definition.name in names:
            raise Invalid(_("Two tools are named “%s”.") % definition.name, field="name")
        if not isinstance(definition.input_schema.get(OPERATION), dict):
            raise Invalid(_("“%s” has no request or statement behind it.") % definition.name)
        names.add(definition.name)
    return names


def _add(server: McpServer, definition: ToolDefinition, defined: Defined, actor: Caller) -> None:
    is_read = only_reads(server.transport, definition.input_schema)
    tool = Tool.objects.create(
        server=server,
        name=definition.name,
        description=without_nul(definition.description),
        input_schema=definition.input_schema,
        read_only_hint=is_read,
        effect=Effect.UNCLASSIFIED if is_read else Effect.WRITE,
    )
    defined.added.append(tool.name)
    if is_read:
        _mark_as_read(tool, defined, actor)


def _redefine(
    tool: Tool, definition: ToolDefinition, defined: Defined, actor: Caller, *, accept: bool
) -> None:
    description, schema = without_nul(definition.description), definition.input_schema
    new_hash = definition_hash(description, schema)
    if tool.listed and new_hash == tool.offered_hash and not tool.changed_definition:
        defined.unchanged.append(tool.name)
        return
    (defined.changed if tool.listed else defined.added).append(tool.name)
    is_accepted = new_hash == tool.accepted_hash
    offered = {"description": description, "input_schema": schema}
    tool.changed_definition, tool.listed = None if is_accepted else offered, True
    tool.save()
    if is_accepted:
        return
    if objections_to(tool) or (not accept and tool.versions.exists()):
        defined.to_accept.append(tool.name)
        return
    was_plain_read = only_reads(tool.server.transport, tool.input_schema)
    tool = accept_definition(tool.pk, actor=actor, reviewed_hash=new_hash)
    if tool.read_only_hint and not was_plain_read:
        _mark_as_read(tool, defined, actor)


def _mark_as_read(tool: Tool, defined: Defined, actor: Caller) -> None:
    tool.effect = Effect.READ
    if save_tool(tool, actor=actor):
        defined.to_review.append(tool.name)


def _withdraw(tool: Tool) -> None:
    if tool.listed:
        tool.listed, tool.changed_definition = False, None
        tool.save()
