"""Whose each open stream of this process is, so that it ends when their access does."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import datetime

from django.utils import timezone
from django.utils.translation import gettext as _

from config.core import broadcast
from config.core.database import DatabaseDown, in_database
from config.core.errors import NotAuthenticated
from config.core.run_context import current_stream

logger = logging.getLogger(__name__)

TOPIC = "access.ended"
RECHECK_SECONDS = 10
"""The broadcast may be lost, so the tokens of all open streams are read this often, together."""

Recheck = Callable[[Collection[int]], Collection[int]]


@dataclass(eq=False, slots=True)
class OpenStream:
    loop: asyncio.AbstractEventLoop
    deadline: asyncio.Timeout
    user_id: int | None = None
    token_id: int | None = None
    is_ending: bool = False


_open: set[OpenStream] = set()
_rechecks: list[Recheck] = []
_rechecking: asyncio.Task[None] | None = None


@asynccontextmanager
async def while_access_lasts() -> AsyncIterator[None]:
    """Interrupt the block with NotAuthenticated when whoever it authenticated loses access."""
    global _rechecking
    if _rechecking is None or _rechecking.done():
        _rechecking = broadcast.spawn(_recheck_while_any_is_open())
    stream = OpenStream(asyncio.get_running_loop(), asyncio.timeout(None))
    outer = current_stream.set(stream)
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
        current_stream.reset(outer)


def held_by(user_id: int, token_id: int | None = None, *, until: datetime | None = None) -> None:
    """Authentication calls this, from any thread. Outside a stream it does nothing."""
    if stream := current_stream.get():
        stream.user_id, stream.token_id = user_id, token_id
        if until:
            seconds = (until - timezone.now()).total_seconds()
            stream.loop.call_soon_threadsafe(_end_in, stream, seconds)


def end_on_commit(*, user_id: int = 0, token_id: int = 0) -> None:
    """End the streams of this user, or of this token, in every process."""
    broadcast.send_on_commit(TOPIC, user=user_id, token=token_id)


@broadcast.on(TOPIC)
def _hear_of_end(message: broadcast.Message) -> None:
    for stream in _open:
        if stream.user_id == message["user"] or stream.token_id == message["token"]:
            _end_in(stream, 0)


def rechecked_by(revoked_among: Recheck) -> Recheck:
    _rechecks.append(revoked_among)
    return revoked_among


async def _recheck_while_any_is_open() -> None:
    while _open:
        await asyncio.sleep(RECHECK_SECONDS)
        try:
            await recheck()
        except DatabaseDown as error:
            logger.warning("The tokens of open streams were not read: %s", error)


async def recheck() -> None:
    held = {stream.token_id for stream in _open if stream.token_id}
    for revoked_among in _rechecks if held else ():
        revoked = await in_database(revoked_among, held)
        for stream in _open:
            if stream.token_id in revoked:
                _end_in(stream, 0)


def _end_in(stream: OpenStream, seconds: float) -> None:
    if stream in _open and not stream.is_ending and not stream.deadline.expired():
        stream.is_ending = seconds <= 0
        stream.deadline.reschedule(stream.loop.time() + seconds)
