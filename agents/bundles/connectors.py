"""Putting a bundle's REST and SQL tools in the catalogue. A definition is a live value."""

from collections.abc import Iterator

from django.utils.translation import gettext as _

from agents.bundles.changes import Changes
from agents.bundles.reading import BundledServer
from config.accounts.roles import INTEGRATORS
from config.core.errors import Invalid, Refusal
from mcp_servers.calls import ToolDefinition
from mcp_servers.connectors.catalogue import define_tools
from mcp_servers.connectors.operations import request_line
from mcp_servers.connectors.rest.operation import is_same_header, operation_of
from mcp_servers.connectors.sql.definitions import definition_of
from mcp_servers.definitions import objections_to
from mcp_servers.models import OPERATION, McpServer, Tool, Transport


def import_definitions(server: BundledServer, row: McpServer, changes: Changes) -> list[str] | None:
    """The names of the tools that it added. None if it reported a problem."""
    known_problems, place = len(changes.problems), server.place / "tools"
    stored = {tool.name: tool for tool in row.tools.all()}
    differing = [
        each
        for each in _stated(server, row, changes)
        if each.name not in stored or _differs(stored[each.name], each)
    ]
    if differing:
        changes.require_integrator(place)
    for each in differing if changes.actor.has_role(INTEGRATORS) else ():
        if each.name in stored and not changes.update_live:
            difference = _("The catalogue defines this tool otherwise, or it was removed.")
            changes.refuse_live_change(place / each.name, difference, is_key=False)
    if len(changes.problems) > known_problems:
        return None
    if not differing:
        return []
    try:
        defined = define_tools(row, differing, actor=changes.actor)
    except Refusal as refusal:
        changes.refuse(place, refusal.message)
        return None
    for tool in row.tools.filter(name__in=defined.to_accept):
        for objection in objections_to(tool):
            changes.refuse(place / tool.name, objection)
    for each in differing:
        words = (
            _("Redefined %(tool)s: %(as)s") if each.name in stored else _("Added %(tool)s: %(as)s")
        )
        changes.made.append(words % {"tool": f"{row}.{each.name}", "as": _in_short(each)})
    held = _("It counts as a write until a second person has reviewed it.")
    changes.notices += [(place / name).says(held) for name in defined.to_review]
    return [each.name for each in differing if each.name not in stored]


def _stated(server: BundledServer, row: McpServer, changes: Changes) -> Iterator[ToolDefinition]:
    own, place = server.own_tools, server.place / "tools"
    if (own.requests and row.transport != Transport.REST) or (
        own.queries and row.transport != Transport.SQL
    ):
        message = _("It is “%s”. Only rest takes a file of tools, and only sql takes statements.")
        changes.refuse(server.place / "transport", message % row.transport)
        return
    for query in own.queries:
        try:
            yield definition_of(query, row.url)
        except Invalid as refusal:
            changes.refuse(place / query.name / "sql", refusal.message)
    for request in own.requests:
        for header in operation_of(request.input_schema).sent_in("header"):
            if is_same_header(header.name, row.token_header):
                message = _("It sets “%s”, the header of the secret. State that as token_header.")
                changes.refuse(place / request.name, message % header.name)
        yield request


def _differs(tool: Tool, definition: ToolDefinition) -> bool:
    """A change that waits to be accepted is neither accepted nor dropped by the old definition."""
    return not tool.listed or definition.hash != tool.accepted_hash


def _in_short(definition: ToolDefinition) -> str:
    statement = definition.input_schema[OPERATION].get("statement")
    return statement or " ".join(request_line(definition.input_schema))
