"""The base of endpoints that stream or wait. They sit ahead of Django and hold no thread."""

import asyncio
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from channels.generic.http import AsyncHttpConsumer
from django.conf import settings
from django.urls import path

from config.core import exact_json, open_streams
from config.core.database import DatabaseDown
from config.core.errors import Forbidden, MethodNotAllowed, Refusal, TooLarge, Unavailable

logger = logging.getLogger(__name__)

Headers = Iterable[tuple[bytes, bytes]]

_ALWAYS = [(b"cache-control", b"no-store"), (b"x-content-type-options", b"nosniff")]
_EVENT_STREAM = [
    (b"content-type", b"text/event-stream; charset=utf-8"),
    (b"x-accel-buffering", b"no"),
    *_ALWAYS,
]


def request_too_large() -> TooLarge:
    limit = settings.MAX_REQUEST_BYTES // 2**20
    return TooLarge(f"The request is larger than {limit} MB.", field="body")


def encode_headers(headers: dict[str, str]) -> list[tuple[bytes, bytes]]:
    return [(name.lower().encode(), value.encode()) for name, value in headers.items()]


def database_unavailable(error: BaseException) -> Unavailable:
    logger.warning("The database does not answer: %s", error)
    return Unavailable("The database does not answer. Try again shortly.", retry_after_seconds=2)


class StreamConsumer(AsyncHttpConsumer):
    """Subclasses set `method` and write `handle(body)`. A Refusal becomes its JSON answer."""

    method = "POST"
    channel_layer_alias = None  # type: ignore[assignment]

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        # Not Channels' dispatch loop: it takes a thread for each message, reads a body of any
        # size, and cannot see a disconnect while `handle` runs.
        self.scope, self.base_send, self._receive = scope, send, receive
        self.route: dict[str, Any] = scope["url_route"]["kwargs"]
        self._headers: dict[bytes, bytes] = dict(scope["headers"])
        self._has_begun = False
        try:
            if scope["method"] != self.method:
                raise MethodNotAllowed(f"Use {self.method}.")
            if (body := await self._read_body()) is not None:
                async with open_streams.while_access_lasts():
                    await self.handle(body)
        except Refusal as refusal:
            await self._refuse(refusal)
        except DatabaseDown as error:
            await self._refuse(database_unavailable(error))

    @classmethod
    def at(cls, route: str) -> Any:
        """This consumer as an entry of a URLRouter."""
        application: Any = cls.as_asgi()
        return path(route, application)

    def header(self, name: bytes) -> str:
        # Here, so that no stream can believe a cookie and forget the check.
        if name == b"cookie" and self._is_from_another_site():
            raise Forbidden("A page of another site cannot open this stream.")
        return self._headers.get(name, b"").decode("latin-1")

    def _is_from_another_site(self) -> bool:
        if site := self.header(b"sec-fetch-site"):
            return site not in ("same-origin", "none")
        # Browsers send that header only over HTTPS and to loopback.
        origin = self.header(b"origin")
        ours = self.header(b"host"), urlsplit(settings.PUBLIC_URL).netloc
        return bool(origin) and origin.partition("://")[2] not in filter(None, ours)

    async def send_json(self, value: object, *, status: int = 200, headers: Headers = ()) -> None:
        body = exact_json.encode(value)
        own = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
        await self.send_response(status, body, headers=[*own, *_ALWAYS, *headers])

    async def begin_events(self, headers: Headers = ()) -> None:
        self._has_begun = True
        await self.send_headers(headers=[*_EVENT_STREAM, *headers])

    async def send_events(self, frames: bytes, *, last: bool = False) -> None:
        """With nothing to send, a comment keeps proxies from closing the stream."""
        await self.send_body(frames or (b"" if last else b":\n\n"), more_body=not last)

    @contextmanager
    def on_disconnect(self, react: Callable[[], None]) -> Iterator[None]:
        async def watch() -> None:
            while (await self._receive())["type"] != "http.disconnect":
                pass
            react()

        watcher = asyncio.create_task(watch())
        try:
            yield
        finally:
            watcher.cancel()

    async def _read_body(self) -> bytes | None:
        """None if the client left before it had sent it all."""
        body = bytearray()
        while True:
            message = await self._receive()
            if message["type"] == "http.disconnect":
                return None
            body += message.get("body", b"")
            if len(body) > settings.MAX_REQUEST_BYTES:
                raise request_too_large()
            if not message.get("more_body"):
                return bytes(body)

    async def _refuse(self, refusal: Refusal) -> None:
        if self._has_begun:
            return await self.send_events(self.refusal_frames(refusal), last=True)
        body, headers = self.refusal_body(refusal), self.refusal_headers(refusal)
        return await self.send_json(body, status=refusal.status, headers=headers)

    # A protocol with errors of its own shape overrides these.

    def refusal_body(self, refusal: Refusal) -> object:
        return refusal.as_json()

    def refusal_headers(self, refusal: Refusal) -> list[tuple[bytes, bytes]]:
        extra = {401: {"WWW-Authenticate": "Bearer"}, 405: {"Allow": self.method}}
        return encode_headers(refusal.headers | extra.get(refusal.status, {}))

    def refusal_frames(self, refusal: Refusal) -> bytes:
        """The end of a stream that had already begun."""
        return b""
