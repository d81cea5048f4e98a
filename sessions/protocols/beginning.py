"""Starting a run from a message that may hold documents, which a worker must read first."""

import mimetypes
import uuid
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from agents.live import usable_agent
from config.accounts.caller import Caller
from config.core.database import in_database
from sessions.engine.starting import NewMessage, Started, start_run
from sessions.files.reading import NewFile, read_if_unread
from sessions.files.workers import in_worker


@dataclass(frozen=True, slots=True)
class Unread:
    """The message holds documents, so its run has not been started yet."""

    slug: str
    message: NewMessage
    caller: Caller
    stamp: uuid.UUID
    start: Callable[..., Started]


def document(name: str, media_type: str, content: bytes) -> NewFile:
    """Left unread: that is no work for the database's thread."""
    return NewFile(name or f"document{mimetypes.guess_extension(media_type) or ''}", content)


def start_unless_unread(
    slug: str,
    message: NewMessage,
    caller: Caller,
    stamp: uuid.UUID,
    start: Callable[..., Started] = start_run,
) -> Started | Unread:
    """`start` takes the arguments of `start_run`."""
    if any(isinstance(file, NewFile) and not file.kind for file in message.files):
        usable_agent(stamp, slug, caller)
        return Unread(slug, message, caller, stamp, start)
    return start(slug, message, caller=caller, stamp=stamp, host_here=True)


async def read_and_start(unread: Unread, *, field: str) -> Started:
    files = [
        await in_worker(partial(read_if_unread, file, field=field))
        if isinstance(file, NewFile)
        else file
        for file in unread.message.files
    ]
    message = replace(unread.message, files=tuple(files))
    return await in_database(
        unread.start, unread.slug, message, caller=unread.caller, stamp=unread.stamp, host_here=True
    )
