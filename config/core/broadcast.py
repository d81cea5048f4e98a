"""Hints between processes. They may be lost: whatever they announce is in the database too."""

import asyncio
import contextvars
import logging
import os
import uuid
from collections import defaultdict
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from asgiref.sync import async_to_sync
from channels.layers import get_channel_layer
from django.db import transaction

logger = logging.getLogger(__name__)

Message = dict[str, Any]
Handler = Callable[[Message], None]
Result = TypeVar("Result")

GROUP = "processes"
SEND_TIMEOUT_SECONDS = 2
_IMPORT_ID = uuid.uuid4().hex

_handlers: defaultdict[str, list[Handler]] = defaultdict(list)
_tasks: set[asyncio.Task[Any]] = set()
_server_loop: asyncio.AbstractEventLoop | None = None


def spawn(work: Coroutine[Any, Any, Result]) -> asyncio.Task[Result]:
    """Start a task that outlives its caller and inherits nothing from the current request."""
    task = asyncio.get_running_loop().create_task(work, context=contextvars.Context())
    _tasks.add(task)
    task.add_done_callback(_tasks.discard)
    return task


def on(topic: str) -> Callable[[Handler], Handler]:
    """Call the decorated function, on the server's loop, for each message of a topic."""

    def register(handler: Handler) -> Handler:
        _handlers[topic].append(handler)
        return handler

    return register


def send_on_commit(topic: str, **fields: Any) -> None:
    """Tell every web process, this one included, once the transaction has committed."""
    transaction.on_commit(lambda: _send_from_thread({"type": topic, **fields}), robust=True)


def send_to_others(topic: str, **fields: Any) -> None:
    """Tell the other web processes. Call it on the server's loop."""
    spawn(_publish({"type": topic, **fields}))


async def listen() -> None:
    """Receive for as long as this process serves."""
    global _server_loop
    _server_loop = asyncio.get_running_loop()
    layer: Any = get_channel_layer()
    try:
        while True:
            try:
                channel = await layer.new_channel()
                await layer.group_add(GROUP, channel)
                while True:
                    message = await layer.receive(channel)
                    if message["from"] != _this_process():
                        _deliver(message)
            except Exception as error:
                logger.warning("Not receiving from other processes: %r", error)
                await asyncio.sleep(1)
    finally:
        _server_loop = None


def _this_process() -> str:
    """Processes that were forked after this import, as by a preloading server, share its id."""
    return f"{_IMPORT_ID}-{os.getpid()}"


def _send_from_thread(message: Message) -> None:
    if loop := _server_loop:
        loop.call_soon_threadsafe(_deliver_and_publish, message, context=contextvars.Context())
    else:
        async_to_sync(_publish)(message)


def _deliver_and_publish(message: Message) -> None:
    _deliver(message)
    spawn(_publish(message))


def _deliver(message: Message) -> None:
    for handler in _handlers[message["type"]]:
        try:
            handler(message)
        except Exception:
            logger.exception("A handler of %s failed", message["type"])


async def _publish(message: Message) -> None:
    layer: Any = get_channel_layer()
    try:
        async with asyncio.timeout(SEND_TIMEOUT_SECONDS):
            await layer.group_send(GROUP, {**message, "from": _this_process()})
    except Exception as error:
        logger.warning("Could not tell other processes of %s: %r", message["type"], error)
