"""Whose each open stream of this process is, so that it ends when their access does."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime

from django.utils import timezone
from django.utils.translation import gettext as _

from config.core.errors import NotAuthenticated


@dataclass(eq=False, slots=True)
class OpenStream:
    loop: asyncio.AbstractEventLoop
    deadline: asyncio.Timeout
    user_id: int | None = None
    token_id: int | None = None
    is_ending: bool = False


_open: set[OpenStream] = set()
_this: ContextVar[OpenStream | None] = ContextVar("open_stream", default=None)


@asynccontextmanager
async def while_access_lasts() -> AsyncIterator[None]:
    """Interrupt the block with NotAuthenticated when whoever it authenticated loses access."""
    stream = OpenStream(asyncio.get_running_loop(), asyncio.timeout(None))
    outer = _this.set(stream)
    _open.add(stream)
    try:
        async with stream.deadline:
            yield
    except TimeoutError:
        if not stream.deadline.expired():
            raise
        raise NotAuthenticated(_("Your access has ended.")) from None
    finally:
        _open.discard(stream)
        _this.reset(outer)


def held_by(user_id: int, token_id: int | None = None, *, until: datetime | None = None) -> None:
    """Authentication calls this, from any thread. Outside a stream it does nothing."""
    if stream := _this.get():
        stream.user_id, stream.token_id = user_id, token_id
        if until:
            seconds = (until - timezone.now()).total_seconds()
            stream.loop.call_soon_threadsafe(_end_in, stream, seconds)


def held() -> list[OpenStream]:
    return [stream for stream in _open if stream.user_id]


def end(has_lost_access: Callable[[OpenStream], bool]) -> None:
    """Call it on the server's loop."""
    for stream in filter(has_lost_access, held()):
        _end_in(stream, 0)


def _end_in(stream: OpenStream, seconds: float) -> None:
    if stream in _open and not stream.is_ending and not stream.deadline.expired():
        stream.is_ending = seconds <= 0
        stream.deadline.reschedule(stream.loop.time() + seconds)
