"""One call of a read tool from a background job, outside any run."""

import asyncio
import sys
import time
import uuid
from dataclasses import dataclass, field, fields
from typing import Any

from django.utils.translation import gettext as _

from agents.code.loading import installed_code
from agents.live import LiveTool
from config.accounts.caller import Caller
from config.core.identity import live_signer
from config.core.outbound import run_apart
from mcp_servers import connectors, python_tools
from mcp_servers.calls import Endpoint, Outcome, ToolReply, ToolRequest
from mcp_servers.models import CONNECTORS, OPERATION, Transport

MAX_SECONDS = 600


@dataclass(frozen=True, slots=True)
class _OwnEndpoint(Endpoint):
    """Connections are kept by endpoint and belong to one event loop. A job has its own loop,
    maybe in the web process, so it shares neither the runs' connections nor their queue."""

    job: uuid.UUID = field(default_factory=uuid.uuid4)


def read(tool: LiveTool, arguments: dict[str, Any], caller: Caller, stamp: uuid.UUID) -> ToolReply:
    seconds, call_id = min(tool.timeout_seconds, MAX_SECONDS), str(uuid.uuid4())
    settings = {each.name: getattr(tool.endpoint, each.name) for each in fields(Endpoint)}
    settings["max_concurrent_calls"] = sys.maxsize
    claims = {
        "sub": caller.username,
        "aud": tool.endpoint.name,
        "jti": call_id,
        "groups": sorted(caller.groups),
        "tool": tool.name,
        "approvers": [],
    }
    request = ToolRequest(
        endpoint=_OwnEndpoint(**settings),
        tool=tool.name,
        arguments=arguments,
        only_once=False,
        caller=caller,
        approvers=(),
        identity=live_signer(stamp).sign(claims),
        idempotency_key=call_id,
        send_by=time.time() + seconds,
        header_schema=tool.input_schema if tool.mirrors_arguments else None,
        operation=tool.input_schema.get(OPERATION),
    )
    try:
        return run_apart(asyncio.wait_for(_call(request), seconds))
    except TimeoutError:
        return ToolReply(Outcome.NO_ANSWER, _("it timed out after %d seconds") % seconds)


async def _call(request: ToolRequest) -> ToolReply:
    if request.endpoint.transport == Transport.PYTHON:
        code = await asyncio.to_thread(installed_code)
        return await python_tools.call_tool(request, code.tools)
    if request.endpoint.transport in CONNECTORS:
        return await connectors.call_tool(request)
    from mcp_servers.client import call_tool  # The SDK takes a second to load.

    return await call_tool(request, lambda *_progress: None)
