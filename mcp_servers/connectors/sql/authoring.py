"""What an integrator does with a SQL tool: try it, and save it."""

import time
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from config.accounts.caller import Caller
from config.accounts.roles import INTEGRATORS
from config.core import audit, exact_json
from config.core.errors import Conflict, Invalid, Unavailable
from config.core.outbound import run_apart
from mcp_servers.calls import Endpoint, Outcome
from mcp_servers.connectors.catalogue import Defined, define_tools
from mcp_servers.connectors.sql.calling import run_query
from mcp_servers.connectors.sql.definitions import SqlTool, definition_of
from mcp_servers.models import OPERATION, McpServer, Transport

TRIAL_ROWS = 20
TRIAL_SECONDS = 15


@dataclass(frozen=True, slots=True)
class Trial:
    columns: list[str]
    rows: list[dict[str, Any]]
    has_more: bool


def require_database(server: McpServer, actor: Caller) -> None:
    actor.require_role(INTEGRATORS)
    if server.transport != Transport.SQL:
        raise Invalid(_("“%s” is not a SQL database.") % server)


@transaction.atomic
def save_sql_tool(
    server: McpServer, tool: SqlTool, *, actor: Caller, replaces: str | None = None
) -> Defined:
    """`replaces` is the `offered_hash` that the tool must still have, or "" if it must be new."""
    server = McpServer.objects.select_for_update(no_key=True).get(pk=server.pk)
    require_database(server, actor)
    stored = server.tools.filter(name=tool.name, listed=True).first()
    if stored and replaces == "":
        raise Conflict(_("This server already has a tool of that name."), field="name")
    if replaces and (stored is None or stored.offered_hash != replaces):
        raise Conflict(_("Someone has changed this tool meanwhile. Open it again in a new tab."))
    return define_tools(server, [definition_of(tool, server.url)], actor=actor)


def try_sql_tool(
    server: McpServer, tool: SqlTool, arguments: dict[str, Any], *, actor: Caller
) -> Trial:
    """Its first rows. It passes no gate, so it is audited. Call it outside a transaction."""
    require_database(server, actor)
    operation = definition_of(tool, server.url).input_schema[OPERATION]
    operation["max_rows"] = min(tool.max_rows, TRIAL_ROWS)
    details = {"statement": tool.statement, "arguments": arguments}
    with transaction.atomic():
        audit.record("query.tried", server, actor=actor.username, details=details)
    deadline = time.time() + TRIAL_SECONDS
    endpoint = Endpoint.of(server)
    reply = run_apart(
        run_query(endpoint, operation, arguments, username=actor.username, deadline=deadline)
    )
    if reply.outcome is Outcome.REFUSED:
        raise Invalid(reply.text)
    if reply.outcome is not Outcome.SUCCEEDED:
        raise Unavailable(_("The database could not be reached: %s.") % reply.text)
    result = exact_json.loads(reply.text)
    rows = result["rows"]
    return Trial([*rows[0]] if rows else result["columns"], rows, result["is_cut"])
