"""Building a tool's request, and handing it to the right client."""

import asyncio
import importlib
import time
import uuid
from collections.abc import Sequence
from typing import Any

from agents.code.loading import installed_code
from agents.live import LiveTool
from config.accounts.caller import Caller
from config.core.identity import Signer
from config.core.run_context import traceparent
from mcp_servers import connectors
from mcp_servers.calls import OnProgress, ToolReply, ToolRequest
from mcp_servers.models import CONNECTORS, OPERATION, Transport
from mcp_servers.python.calling import call_tool as call_python_tool

_client: Any = None


def tool_request(
    tool: LiveTool,
    arguments: dict[str, Any],
    caller: Caller,
    signer: Signer,
    call_id: uuid.UUID,
    *,
    only_once: bool = False,
    approvers: Sequence[str] = (),
    span: uuid.UUID | None = None,
) -> ToolRequest:
    claims = {
        "sub": caller.username,
        "aud": tool.endpoint.name,
        "jti": str(call_id),
        "groups": sorted(caller.groups),
        "tool": tool.name,
        "approvers": list(approvers),
    }
    return ToolRequest(
        endpoint=tool.endpoint,
        tool=tool.name,
        arguments=arguments,
        only_once=only_once,
        caller=caller,
        approvers=tuple(approvers),
        identity=signer.sign(claims),
        idempotency_key=str(call_id),
        send_by=time.time() + tool.timeout_seconds,
        header_schema=tool.input_schema if tool.mirrors_arguments else None,
        operation=tool.input_schema.get(OPERATION),
        traceparent=traceparent(span),
    )


async def load_tool_client() -> Any:
    """The MCP SDK takes a second to import, which must not hold up the streams."""
    global _client
    _client = _client or await asyncio.to_thread(importlib.import_module, "mcp_servers.client")
    return _client


async def send(request: ToolRequest, on_progress: OnProgress = lambda *_: None) -> ToolReply:
    """The caller sets the time limit."""
    if request.endpoint.transport == Transport.PYTHON:
        code = await asyncio.to_thread(installed_code)  # The first time, it imports the packages.
        return await call_python_tool(request, code.tools)
    if request.endpoint.transport in CONNECTORS:
        return await connectors.call_tool(request)
    return await (await load_tool_client()).call_tool(request, on_progress)
