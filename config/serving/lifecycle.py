"""What a web process runs beside its requests, and how it lets go of it."""

import asyncio
import gc
from typing import Any

from agents.tool_requests import load_tool_client
from config.core import broadcast
from config.core.outbound import close_http_sessions
from sessions.approvals.inbox.changes import end_streams
from sessions.engine import runner

_background: list[asyncio.Task[Any]] = []


def start() -> None:
    """Call it on the server's loop. Only the first call does anything."""
    if not _background:
        work = (broadcast.listen(), runner.supervise(), _warm_up())
        _background.extend(map(broadcast.spawn, work))


async def stop() -> None:
    await runner.hand_over()
    for task in _background:
        task.cancel()
    await load_tool_client()  # The warm-up may be half-way through it.
    from mcp_servers.connections import close_connections

    await close_connections()
    await close_http_sessions()
    end_streams()


async def serve_lifespan(receive: Any, send: Any) -> None:
    await receive()
    await send({"type": "lifespan.startup.complete"})
    await receive()
    await stop()
    await send({"type": "lifespan.shutdown.complete"})


async def _warm_up() -> None:
    await load_tool_client()
    # What start-up has loaded stays for good, so the collector need not walk it again and again.
    gc.collect()
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)
