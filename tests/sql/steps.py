import asyncio
import time

from config.core import exact_json
from mcp_servers.calls import Endpoint, Outcome, ToolRequest
from mcp_servers.connectors import call_tool
from mcp_servers.connectors.sql.authoring import save_sql_tool
from mcp_servers.connectors.sql.definitions import SqlTool, definition_of
from mcp_servers.models import OPERATION, McpServer, Transport
from tests.support.builders import TRUSTED

INVOICES = [
    ("00420", "Acme", "1234567890123456.78", "2026-03-31", "requester"),
    ("00421", "O'Neil 100% 😀", "0.10", "2026-04-30", "approver1"),
    ("00422", "Acme", "0.20", "2026-05-31", "requester"),
]


def add_invoices(database):
    database.run(
        "CREATE TABLE invoices (code varchar(20), supplier varchar(40), amount decimal(20, 2),"
        " due date, clerk varchar(40))"
    )
    for row in INVOICES:
        database.run("INSERT INTO invoices VALUES (%s, %s, %s, %s, %s)", row)
    return database


def sql_tool(statement, *, name="invoices", max_rows=1000, **types):
    """A type that ends in "?" is optional."""
    parameters = [
        {"name": each, "type": kind.rstrip("?"), "required": not kind.endswith("?")}
        for each, kind in types.items()
    ]
    return SqlTool(name=name, statement=statement, parameters=parameters, max_rows=max_rows)


def add_database(database, *tools):
    server = McpServer.objects.create(
        name="erp", transport=Transport.SQL, url=database.url, token=database.password
    )
    for tool in tools:
        save_sql_tool(server, tool, actor=TRUSTED)
    return server


def endpoint_of(database, **changes):
    values = {"url": database.url, "token": database.password, **changes}
    return Endpoint("erp", transport=Transport.SQL, **values)


def call(database, tool, arguments=None, *, seconds=60, **changes):
    request = ToolRequest(
        endpoint=endpoint_of(database, **changes),
        tool=tool.name,
        arguments=arguments or {},
        only_once=False,
        caller=TRUSTED.command("requester"),
        approvers=(),
        identity="",
        idempotency_key="",
        send_by=time.time() + seconds,
        operation=definition_of(tool).input_schema[OPERATION],
    )
    return asyncio.run(call_tool(request))


def result_of(reply):
    assert reply.outcome is Outcome.SUCCEEDED, reply.text
    return exact_json.loads(reply.text)
