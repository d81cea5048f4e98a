"""Calling and listing the tools of an MCP server."""

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import pydantic
from mcp import types
from mcp.shared.exceptions import MCPError
from mcp.shared.inbound import mcp_param_headers, x_mcp_header_map

from config.accounts.caller import Caller
from config.core import exact_json
from config.core.redaction import without_secrets
from mcp_servers.attempts import not_sent, send_in_turn
from mcp_servers.calls import (
    Endpoint,
    NotConnected,
    OnProgress,
    Outcome,
    ServerUnreachable,
    ToolDefinition,
    ToolReply,
    ToolRequest,
)
from mcp_servers.connections import Connection, connection_for, failure_of
from mcp_servers.credentials import Credentials, credentials_for, credentials_for_listing, renew
from mcp_servers.models import OPERATION, Transport
from mcp_servers.redaction import secrets_of
from mcp_servers.results import declined_note, questions_of, readable_parts, result_text
from mcp_servers.transport import Exchange

logger = logging.getLogger(__name__)

LISTING_TIMEOUT_SECONDS = 30
MAX_TOOLS = 2000

# Answers that are given before any tool is run. Other errors can come from a tool that has acted.
_TURNED_AWAY_STATUSES = {400, 401, 403, 404, 405, 406, 413, 415, 429, 431}
_MALFORMED_CALL_CODES = {types.METHOD_NOT_FOUND, types.INVALID_PARAMS, types.HEADER_MISMATCH}
_UNREAD_CALL_CODES = {*_MALFORMED_CALL_CODES, types.PARSE_ERROR, types.INVALID_REQUEST}


async def call_tool(request: ToolRequest, on_progress: OnProgress) -> ToolReply:
    """The caller sets the time limit."""
    return await send_in_turn(request, partial(_send, request, on_progress))


async def _send(request: ToolRequest, on_progress: OnProgress) -> ToolReply:
    try:
        credentials, connection = await _prepare(request)
        client = await connection.client()
    except ServerUnreachable as failure:
        return not_sent(failure)
    if time.time() >= request.send_by:
        return ToolReply(Outcome.NOT_SENT, "it did not answer in time", server_is_down=True)
    exchange = Exchange(
        credentials, _call_headers(request), request.arguments, request.only_once, request.send_by
    )

    hide = partial(without_secrets, secrets=secrets_of(request.endpoint, credentials))

    async def report(progress: float, total: float | None, message: str | None) -> None:
        exchange.has_progressed = True
        on_progress(progress, total, message and hide(message))

    try:
        with connection.in_use(exchange):
            async with exchange.failing_fast(applies=request.endpoint.transport == Transport.SSE):
                result = await _result_of(client, request, exchange, report)
    except Exception as error:
        reply = _reply_to_error(exchange, error)
        if reply.outcome is not Outcome.REFUSED:
            connection.retire_after(exchange)
        if reply.outcome is Outcome.NOT_SENT:
            try:
                await renew(request.endpoint, request.caller, credentials, exchange.rejection)
            except ServerUnreachable as failure:
                return not_sent(failure)
        return replace(reply, text=hide(reply.text), retry_after=exchange.retry_after)
    if isinstance(result, types.InputRequiredResult):
        return ToolReply(Outcome.REFUSED, declined_note([*map(hide, questions_of(result))]))
    text = hide(result_text(result, exchange.body, [*map(hide, exchange.declined)]))
    return ToolReply(Outcome.REFUSED if result.is_error else Outcome.SUCCEEDED, text)


async def _result_of(
    client: Any, request: ToolRequest, exchange: Exchange, report: Any
) -> types.CallToolResult | types.InputRequiredResult:
    try:
        # The session, not the client: the client resends after some errors. The arguments go in
        # further down, where their numbers stay exact.
        return await client.session.call_tool(
            request.tool,
            {},
            progress_callback=report,
            meta=_meta(request),
            allow_input_required=True,
        )
    except pydantic.ValidationError:
        return readable_parts(exchange.body)


def _call_headers(request: ToolRequest) -> dict[str, str]:
    headers = {"Idempotency-Key": request.idempotency_key, **request.trace_context}
    if request.header_schema:
        headers |= mcp_param_headers(x_mcp_header_map(request.header_schema), request.arguments)
    return headers


def _meta(request: ToolRequest) -> Any:
    """stdio has no headers."""
    if request.endpoint.transport != Transport.STDIO:
        return request.trace_context or None
    return {
        **request.trace_context,
        "countersign/callerIdentity": request.identity,
        "countersign/idempotencyKey": request.idempotency_key,
    }


async def _prepare(request: ToolRequest) -> tuple[Credentials, Connection]:
    """The call has not left yet, so a rejected token can be replaced even for a write."""
    endpoint, caller = request.endpoint, request.caller
    credentials = await credentials_for(endpoint, caller, request.identity)
    try:
        return credentials, await _ready_connection(request, credentials)
    except ServerUnreachable as failure:
        if not await renew(endpoint, caller, credentials, failure.rejection):
            raise
    credentials = await credentials_for(endpoint, caller, request.identity)
    return credentials, await _ready_connection(request, credentials)


async def _ready_connection(request: ToolRequest, credentials: Credentials) -> Connection:
    connection = await connection_for(request.endpoint, credentials)
    if request.only_once and not await connection.still_has_session(credentials):
        connection = await connection_for(request.endpoint, credentials)
    return connection


def _reply_to_error(exchange: Exchange, error: Exception) -> ToolReply:
    failure, status = failure_of(exchange, error), exchange.status or 200
    is_from_server = type(error) is MCPError and not exchange.error and status < 500
    if (exchange.only_once and 300 <= status < 400) or str(error).startswith("Failed to parse"):
        is_from_server = False  # The error is the SDK's own.
    if exchange.only_once and is_from_server and _may_have_run(exchange, str(error)):
        is_lost = status < 400 and getattr(error, "code", 0) == types.CONNECTION_CLOSED
        if not is_lost:
            return ToolReply(Outcome.NO_ANSWER, str(error))
    if is_from_server and getattr(error, "code", 0) in _MALFORMED_CALL_CODES and status != 404:
        return ToolReply(Outcome.REFUSED, str(error))
    if not exchange.call_left or status in _TURNED_AWAY_STATUSES:
        return not_sent(failure)
    if is_from_server and getattr(error, "code", 0) != types.CONNECTION_CLOSED:
        # An error of the server's own: a write may have got half-way.
        return ToolReply(Outcome.NO_ANSWER if exchange.only_once else Outcome.REFUSED, str(error))
    return ToolReply(Outcome.NO_ANSWER, str(failure), failure.is_down)


def _may_have_run(exchange: Exchange, message: str) -> bool:
    """Whether an error came from a tool that had started, whatever its code or status suggests."""
    body = b"".join(exchange.body)
    # The SDK may hand over the error before the progress that preceded it.
    if exchange.has_progressed or b'"notifications/progress"' in body:
        return True
    if "output validation error" in message.lower():  # Servers report it as invalid parameters.
        return True
    if exchange.status in _TURNED_AWAY_STATUSES and not exchange.rejection:
        # From the body, because the SDK makes up an internal error for a bare status.
        with suppress(ValueError, LookupError, TypeError):
            code = exact_json.loads(body)["error"]["code"]
            is_own = exchange.status == 400 and isinstance(code, int) and code < 0
            return code == types.INTERNAL_ERROR or (is_own and code not in _UNREAD_CALL_CODES)
    return False


async def list_tools(endpoint: Endpoint, caller: Caller, identity: str) -> list[ToolDefinition]:
    """Every page of the server's tools. Raises ServerUnreachable."""
    credentials = await credentials_for_listing(endpoint, caller, identity)
    try:
        return await _list_with(endpoint, credentials)
    except ServerUnreachable as failure:
        if failure.rejection and endpoint.has_token_per_user and not credentials.access_token:
            raise NotConnected from None
        if not await renew(endpoint, caller, credentials, failure.rejection):
            raise
    return await _list_with(endpoint, await credentials_for(endpoint, caller, identity))


async def _list_with(endpoint: Endpoint, credentials: Credentials) -> list[ToolDefinition]:
    exchange = Exchange(credentials)
    connection = Connection(endpoint, exchange.credentials)
    try:
        client = await connection.client()
        with connection.in_use(exchange):
            async with asyncio.timeout(LISTING_TIMEOUT_SECONDS):
                return await _read_pages(client, endpoint)
    except Exception as error:
        raise failure_of(exchange, error) from None
    finally:
        connection.retire()
        await connection.task


async def _read_pages(client: Any, endpoint: Endpoint) -> list[ToolDefinition]:
    tools: dict[str, ToolDefinition] = {}
    cursor: str | None = None
    seen: set[str | None] = set()
    while cursor not in seen:
        seen.add(cursor)
        try:
            page = await client.list_tools(cursor=cursor)
        except pydantic.ValidationError as error:
            raise ServerUnreachable(_fault_in_list(error)) from None
        tools |= {tool.name: _definition(tool) for tool in page.tools}
        if len(tools) > MAX_TOOLS:
            raise ServerUnreachable(f"it lists more than {MAX_TOOLS} tools")
        cursor = page.next_cursor or None
    if cursor is not None:
        logger.warning("MCP server %s repeats a page of its tool list", endpoint.name)
    return list(tools.values())


def _fault_in_list(error: pydantic.ValidationError) -> str:
    first = error.errors()[0]
    if first["type"] == "missing" and len(first["loc"]) == 3 and "name" in first["input"]:
        return f"its tool {first['input']['name']!a:.200} has no {first['loc'][-1]}"
    return "it gave no valid MCP answer"


def _definition(tool: types.Tool) -> ToolDefinition:
    if len(tool.name) > 200 or not tool.name.isprintable():
        raise ServerUnreachable("a tool's name is too long or holds a control character")
    # Only an integrator says which request is behind a tool.
    schema = {key: value for key, value in tool.input_schema.items() if key != OPERATION}
    return ToolDefinition(
        name=tool.name,
        description=tool.description or "",
        # As it will read once stored, with decimals for floats.
        input_schema=exact_json.loads(exact_json.encode(schema)),
        output_schema=exact_json.loads(exact_json.encode(tool.output_schema)),
        read_only_hint=bool(tool.annotations and tool.annotations.read_only_hint),
    )
