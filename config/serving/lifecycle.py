"""What a web process runs beside its requests, and how it lets go of it."""

import asyncio
import gc
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from django.conf import settings

from agents.tool_requests import load_tool_client
from config.core import broadcast, health
from config.core.collector import collect_garbage_rarely
from config.core.outbound import close_http_sessions
from sessions.approvals.inbox.changes import end_streams
from sessions.engine import runner

NOTICE_SECONDS = 2
"""How long a process goes on taking requests after its readiness check has begun to fail."""

_background: list[asyncio.Task[Any]] = []


def start() -> None:
    """Call it on the server's loop. Only the first call does anything."""
    if not _background:
        health.vital_tasks.extend(map(broadcast.spawn, (broadcast.listen(), runner.supervise())))
        _background.extend([*health.vital_tasks, broadcast.spawn(_warm_up())])


async def drain(stop_listening: Callable[[], object]) -> None:
    """What SIGTERM does before `stop`."""
    health.leaving.set()
    with suppress(TimeoutError):
        async with asyncio.timeout(settings.DRAIN_SECONDS):
            await asyncio.sleep(NOTICE_SECONDS)
            # A proxy that asks no readiness check takes a refused connection to the next process.
            stop_listening()
            await runner.let_runs_finish()


async def stop() -> None:
    health.leaving.set()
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
    collect_garbage_rarely()
