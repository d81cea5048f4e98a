"""One call of a read tool from a background job, outside any run."""

import asyncio
import sys
import uuid
from dataclasses import dataclass, field, fields, replace
from typing import Any

from django.utils.translation import gettext as _

from agents.live import LiveTool
from agents.tool_requests import send, tool_request
from config.accounts.caller import Caller
from config.core.identity import live_signer
from config.core.outbound import run_apart
from mcp_servers.calls import Endpoint, Outcome, ToolReply

MAX_SECONDS = 600


@dataclass(frozen=True, slots=True)
class _OwnEndpoint(Endpoint):
    """Connections are kept by endpoint and belong to one event loop. A job has its own loop,
    maybe in the web process, so it shares neither the runs' connections nor their queue."""

    job: uuid.UUID = field(default_factory=uuid.uuid4)


def own_endpoint(endpoint: Endpoint) -> Endpoint:
    settings = {each.name: getattr(endpoint, each.name) for each in fields(Endpoint)}
    settings["max_concurrent_calls"] = sys.maxsize
    return _OwnEndpoint(**settings)


def read(tool: LiveTool, arguments: dict[str, Any], caller: Caller, stamp: uuid.UUID) -> ToolReply:
    seconds = min(tool.timeout_seconds, MAX_SECONDS)
    own = replace(tool, endpoint=own_endpoint(tool.endpoint), timeout_seconds=seconds)
    request = tool_request(own, arguments, caller, live_signer(stamp), uuid.uuid4())
    try:
        return run_apart(asyncio.wait_for(send(request), seconds))
    except TimeoutError:
        return ToolReply(Outcome.NO_ANSWER, _("it timed out after %d seconds") % seconds)
