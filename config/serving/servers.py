"""The two ASGI servers that `serve` can run. Each returns once it has stopped cleanly."""

import asyncio
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from types import FrameType
from typing import Any

from config.core.broadcast import spawn
from config.serving import lifecycle
from config.serving.proxies import behind_proxies
from config.serving.slow_readers import ImpatientProtocol, Valve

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

    class ThrottledServer(Server):
        async def handle_reply(self, protocol: Any, message: Any) -> None:
            if message["type"] == "http.response.body" and protocol.channel:
                if protocol.producer:
                    await protocol.producer.open.wait()
                elif message.get("more_body"):
                    protocol.registerProducer(Valve(protocol.transport.abortConnection), True)
                if protocol.producer and protocol.channel and not message.get("more_body"):
                    protocol.unregisterProducer()
            await super().handle_reply(protocol, message)

        def listen_success(self, port: Any) -> None:
            self.stop_listening = port.stopListening

    [endpoint] = build_endpoint_description_strings(host=host, port=port)
    server = ThrottledServer(
        behind_proxies(application), [f"{endpoint}:backlog={BACKLOG}"], signal_handlers=False
    )

    async def stop(signal_number: int) -> None:
        if signal_number == signal.SIGTERM:
            await lifecycle.drain(server.stop_listening)
        await lifecycle.stop()
        await asyncio.sleep(0.05)  # The streams that were just dismissed write their last bytes.
        server.stop()

    def ask_to_stop(signal_number: int, _frame: object) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # A second Ctrl-C does not wait.
        asyncio.run_coroutine_threadsafe(stop(signal_number), twisted_loop)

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

        def handle_exit(self, sig: int, frame: FrameType | None) -> None:
            if sig == signal.SIGTERM:
                asyncio.get_running_loop().call_soon_threadsafe(spawn, self.drain())
            else:
                super().handle_exit(sig, frame)

        async def drain(self) -> None:
            await lifecycle.drain(self.stop_listening)
            self.should_exit = True

        def stop_listening(self) -> None:
            for listener in self.servers:
                listener.close()
            for connection in list(self.server_state.connections):
                connection.shutdown()  # An idle one now, and a busy one after its response.

        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            # First, because uvicorn waits for every response, and a stream can last for days.
            await lifecycle.stop()
            await super().shutdown(sockets)

    config = uvicorn.Config(
        behind_proxies(application),
        http=ImpatientProtocol,
        host=host,
        port=port,
        backlog=BACKLOG,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        reset_contextvars=True,  # Or a pipelined request has the last one's language.
        timeout_keep_alive=75,
        timeout_graceful_shutdown=5,
    )
    # uvicorn raises Ctrl-C again once it has stopped, and the caller has yet to clean up.
    with suppress(KeyboardInterrupt):
        Server(config).run()


SERVERS = {"daphne": run_daphne, "uvicorn": run_uvicorn}
