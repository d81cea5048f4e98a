"""Calling and listing the tools of an MCP server."""

import asyncio
import logging

from mcp import types
from mcp.shared.exceptions import MCPError

from config.core import exact_json
from mcp_servers.calls import (
    Endpoint,
    Outcome,
    ServerUnreachable,
    ToolDefinition,
    ToolReply,
    ToolRequest,
)
from mcp_servers.connections import Connection, connection_for, explain_failure
from mcp_servers.results import result_text
from mcp_servers.transport import Exchange, current_exchange

logger = logging.getLogger(__name__)

LISTING_TIMEOUT_SECONDS = 30
MAX_TOOLS = 2000

# Answers that are given before any tool is run. Other errors can come from a tool that has acted.
_TURNED_AWAY_STATUSES = {400, 401, 403, 404, 405, 406, 413, 415, 429, 431}
_MALFORMED_CALL_CODES = {types.METHOD_NOT_FOUND, types.INVALID_PARAMS}


async def call_tool(request: ToolRequest) -> ToolReply:
    """Send a write once, and a read at most twice. The caller sets the time limit."""
    reply = await _send(request)
    if not request.only_once and reply.outcome in (Outcome.NOT_SENT, Outcome.NO_ANSWER):
        reply = await _send(request)
    return reply


async def _send(request: ToolRequest) -> ToolReply:
    try:
        connection = await _ready_connection(request)
        client = await connection.client()
    except ServerUnreachable as error:
        return ToolReply(Outcome.NOT_SENT, str(error))
    headers = {"Idempotency-Key": request.idempotency_key, "X-Caller-Identity": request.identity}
    exchange = Exchange(headers, request.arguments, request.only_once, request.send_by)
    current_exchange.set(exchange)
    try:
        with connection.in_use():
            # The session, not the client: the client resends after some errors.
            result = await client.session.call_tool(
                request.tool, request.arguments, allow_input_required=True
            )
    except Exception as error:
        reply = _reply_to_error(exchange, error)
        if reply.outcome is not Outcome.REFUSED:
            connection.retire()
        return reply
    if isinstance(result, types.InputRequiredResult):
        return ToolReply(Outcome.REFUSED, "The tool asked for more input, which cannot be given.")
    outcome = Outcome.REFUSED if result.is_error else Outcome.SUCCEEDED
    return ToolReply(outcome, result_text(result, exchange.body))


async def _ready_connection(request: ToolRequest) -> Connection:
    connection = await connection_for(request.endpoint, request.caller.username, request.identity)
    if request.only_once and not await connection.still_has_session(request.identity):
        connection = await connection_for(
            request.endpoint, request.caller.username, request.identity
        )
    return connection


def _reply_to_error(exchange: Exchange, error: Exception) -> ToolReply:
    server_error = (exchange.status or 0) >= 500
    is_malformed = isinstance(error, MCPError) and error.code in _MALFORMED_CALL_CODES
    if is_malformed and exchange.status in (200, 400):
        return ToolReply(Outcome.REFUSED, str(error))
    if not exchange.call_left or exchange.status in _TURNED_AWAY_STATUSES:
        return ToolReply(Outcome.NOT_SENT, explain_failure(exchange, error))
    if type(error) is MCPError and not exchange.error and not server_error:
        # An error of the server's own: a write may have got half-way.
        return ToolReply(Outcome.NO_ANSWER if exchange.only_once else Outcome.REFUSED, str(error))
    return ToolReply(Outcome.NO_ANSWER, explain_failure(exchange, error))


async def list_tools(endpoint: Endpoint, headers: dict[str, str]) -> list[ToolDefinition]:
    """Every page of the server's tools. Raises ServerUnreachable."""
    connection = Connection(endpoint, headers)
    exchange = Exchange(headers)
    current_exchange.set(exchange)
    tools: dict[str, ToolDefinition] = {}
    try:
        client = await connection.client()
        async with asyncio.timeout(LISTING_TIMEOUT_SECONDS):
            cursor: str | None = None
            seen: set[str | None] = set()
            while cursor not in seen:
                seen.add(cursor)
                page = await client.list_tools(cursor=cursor)
                tools |= {tool.name: _definition(tool) for tool in page.tools}
                if len(tools) > MAX_TOOLS:
                    raise ServerUnreachable(f"it lists more than {MAX_TOOLS} tools")
                cursor = page.next_cursor or None
    except ServerUnreachable:
        raise
    except Exception as error:
        raise ServerUnreachable(explain_failure(exchange, error)) from error
    finally:
        connection.retire()
        await connection.task
    if cursor is not None:
        logger.warning("MCP server %s repeats a page of its tool list", endpoint.name)
    return list(tools.values())


def _definition(tool: types.Tool) -> ToolDefinition:
    return ToolDefinition(
        name=tool.name,
        description=tool.description or "",
        # As it will read once stored, with decimals for floats.
        input_schema=exact_json.loads(exact_json.encode(tool.input_schema)),
        read_only_hint=bool(tool.annotations and tool.annotations.read_only_hint),
    )
