"""Serving the demo's ledger and stand-in from threads, so that they end with the process."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import uvicorn
from starlette.applications import Starlette

LOOPBACK = "127.0.0.1"
STOP_TIMEOUT_SECONDS = 5


def listen(*, preferred: int | None, reserved: int) -> socket.socket:
    """On the preferred port if it is free, and never on the reserved one."""
    if preferred and preferred != reserved:
        with suppress(OSError):
            return socket.create_server((LOOPBACK, preferred))
    listener = socket.create_server((LOOPBACK, 0))
    if listener.getsockname()[1] != reserved:
        return listener
    with listener:
        return socket.create_server((LOOPBACK, 0))


@contextmanager
def hosted(application: Starlette, listener: socket.socket) -> Iterator[None]:
    """The socket already listens, so a request that comes before the thread is ready waits."""
    config = uvicorn.Config(
        application,
        loop="asyncio",
        ws="none",
        log_config=None,
        access_log=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=STOP_TIMEOUT_SECONDS,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), name="demo", daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join(STOP_TIMEOUT_SECONDS)
