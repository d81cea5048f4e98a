"""Tools on systems that speak no MCP: a REST API or a SQL database."""

import asyncio
import importlib
from typing import Any

from mcp_servers.calls import Endpoint, ToolReply, ToolRequest


async def call_tool(request: ToolRequest) -> ToolReply:
    """The caller sets the time limit."""
    return await (await _calling(request.endpoint)).call_tool(request)


async def check(endpoint: Endpoint) -> None:
    """Raises ServerUnreachable."""
    await (await _calling(endpoint)).check(endpoint)


async def _calling(endpoint: Endpoint) -> Any:
    name = f"{__name__}.{endpoint.transport}.calling"
    return await asyncio.to_thread(importlib.import_module, name)  # Drivers are slow to load.
