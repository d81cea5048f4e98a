import threading

import uvicorn

from tests.support.environment import eventually, free_port


class ThreadedServer:
    """An ASGI application on loopback, in a thread of the test process."""

    def __init__(self):
        self.port = free_port()
        self.base_url = f"http://127.0.0.1:{self.port}"
        self._server = None

    def application(self):
        raise NotImplementedError

    def start(self):
        config = uvicorn.Config(
            self.application(),
            port=self.port,
            log_config=None,
            log_level="critical",
            loop="asyncio",
            interface="asgi3",
            ws="none",
            timeout_graceful_shutdown=0,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, daemon=True)
        self._thread.start()
        eventually(lambda: self._server.started)

    def stop(self, *, wait=True):
        """Waiting takes a fifth of a second, which a test that has ended can save."""
        if self._server:
            self.drop_connections()
            self._server.should_exit = True
            self._thread.join(10 if wait else 0)
            self._server = None

    def drop_connections(self):
        for connection in list(self._server.server_state.connections):
            connection.loop.call_soon_threadsafe(connection.transport.abort)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
