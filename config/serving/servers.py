"""The two ASGI servers that `serve` can run. Each returns once it has stopped cleanly."""

import asyncio
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress

from config.serving import lifecycle

BACKLOG = 2048


def run_daphne(host: str, port: int, on_ready: Callable[[], None]) -> None:
    if sys.platform == "win32":  # Twisted cannot use Windows's default loop.
        asyncio.set_event_loop_policy(asyncio.WindowsSelectorEventLoopPolicy())
    else:
        import uvloop

        asyncio.set_event_loop_policy(uvloop.EventLoopPolicy())
    from daphne.endpoints import build_endpoint_description_strings
    from daphne.server import Server, twisted_loop

    from config.asgi import application

    [endpoint] = build_endpoint_description_strings(host=host, port=port)
    server = Server(application, [f"{endpoint}:backlog={BACKLOG}"], signal_handlers=False)

    async def stop() -> None:
        await lifecycle.stop()
        await asyncio.sleep(0.05)  # The streams that were just dismissed write their last bytes.
        server.stop()

    def ask_to_stop(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # A second Ctrl-C does not wait.
        asyncio.run_coroutine_threadsafe(stop(), twisted_loop)

    signal.signal(signal.SIGINT, ask_to_stop)
    signal.signal(signal.SIGTERM, ask_to_stop)
    twisted_loop.call_soon(lifecycle.start)
    twisted_loop.call_soon(on_ready)
    server.run()


def run_uvicorn(host: str, port: int, on_ready: Callable[[], None]) -> None:
    import uvicorn

    from config.asgi import application

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            lifecycle.start()
            on_ready()

        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            # First, because uvicorn waits for every response, and a stream can last for days.
            await lifecycle.stop()
            await super().shutdown(sockets)

    config = uvicorn.Config(
        application,
        host=host,
        port=port,
        backlog=BACKLOG,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=5,
    )
    # uvicorn raises the signal again once it has stopped, and the caller has yet to clean up.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        Server(config).run()


SERVERS = {"daphne": run_daphne, "uvicorn": run_uvicorn}
