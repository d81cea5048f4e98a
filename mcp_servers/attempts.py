"""How many calls a server gets at once, and how often one is tried."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import lru_cache

from mcp_servers.calls import NotConnected, Outcome, ServerUnreachable, ToolReply, ToolRequest


@lru_cache(maxsize=1024)
def _slots(server: str, limit: int) -> asyncio.Semaphore:
    return asyncio.Semaphore(limit)


async def send_in_turn(request: ToolRequest, send: Callable[[], Awaitable[ToolReply]]) -> ToolReply:
    """Send a write once, and a read at most twice. The caller sets the time limit."""
    slots = _slots(request.endpoint.name, request.endpoint.max_concurrent_calls)
    try:
        # Giving up a little early shows that nothing was sent, which a time-out could not.
        async with asyncio.timeout((request.send_by - time.time()) * 0.9):
            await slots.acquire()
    except TimeoutError:
        return ToolReply(Outcome.NOT_SENT, "it is busy with as many calls as it may take at once")
    try:
        reply = await send()
        may_repeat = not (request.only_once or reply.must_connect)
        if may_repeat and reply.outcome in (Outcome.NOT_SENT, Outcome.NO_ANSWER):
            if reply.retry_after:
                if not _can_wait(reply.retry_after, request.send_by):
                    return replace(reply, text=f"{reply.text}, and asks to be called later")
                await asyncio.sleep(int(reply.retry_after))
            reply = await send()
        return reply
    finally:
        slots.release()


def _can_wait(retry_after: str, send_by: float) -> bool:
    """Half of the time is kept for the call itself. A date is not waited for."""
    is_seconds = re.fullmatch(r"[0-9]{1,9}", retry_after)
    return bool(is_seconds) and int(retry_after) < (send_by - time.time()) / 2


def not_sent(failure: ServerUnreachable) -> ToolReply:
    must_connect = isinstance(failure, NotConnected)
    return ToolReply(Outcome.NOT_SENT, str(failure), failure.is_down, must_connect)
