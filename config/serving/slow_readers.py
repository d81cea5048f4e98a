"""A client that falls behind first holds up its own response, and is then dropped."""

import asyncio
from collections.abc import Callable

from django.conf import settings
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol


def _drop_later(abort: Callable[[], None]) -> asyncio.TimerHandle:
    return asyncio.get_running_loop().call_later(settings.SLOW_READER_SECONDS, abort)


class ImpatientProtocol(HttpToolsProtocol):
    """uvicorn holds a response back while its socket is full, but would do so for ever."""

    def pause_writing(self) -> None:
        super().pause_writing()
        self._dropping = _drop_later(self.transport.abort)

    def resume_writing(self) -> None:
        self._dropping.cancel()
        super().resume_writing()


class Valve:
    """Daphne buffers whatever it is given. Twisted tells this producer when the socket is full."""

    def __init__(self, abort: Callable[[], None]) -> None:
        self._abort = abort
        self._dropping: asyncio.TimerHandle | None = None
        self.open = asyncio.Event()
        self.open.set()

    def pauseProducing(self) -> None:
        self.open.clear()
        self._dropping = self._dropping or _drop_later(self._abort)

    def resumeProducing(self) -> None:
        if self._dropping:
            self._dropping.cancel()
        self._dropping = None
        self.open.set()

    stopProducing = resumeProducing
