"""Tools on systems that speak no MCP: a REST API or a SQL database."""

import asyncio
import importlib

from mcp_servers.calls import ToolReply, ToolRequest


async def call_tool(request: ToolRequest) -> ToolReply:
    """The caller sets the time limit."""
    name = f"{__name__}.{request.endpoint.transport}.calling"
    calling = await asyncio.to_thread(importlib.import_module, name)  # Drivers are slow to load.
    return await calling.call_tool(request)
