"""The HTTP layer under the MCP SDK.

The SDK has no per-call headers, writes decimals as strings, and reports a refused connection and
a lost answer alike. Each call therefore leaves an Exchange in its context, which this layer reads
and fills in.
"""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any

import aiohttp
import httpx2

from config.core import exact_json
from config.core.outbound import CONNECT_TIMEOUT_SECONDS, NeverConnected, http_session, proxy_for
from mcp_servers.calls import Rejection
from mcp_servers.credentials import Credentials

MAX_RESPONSE_BYTES = 16 * 1024 * 1024


class ResponseTooLarge(Exception):
    def __str__(self) -> str:
        return f"its answer is larger than {MAX_RESPONSE_BYTES // 2**20} MB"


def rejection_in(response: aiohttp.ClientResponse) -> Rejection | None:
    if response.status not in (401, 403):
        return None
    return Rejection(response.status, ", ".join(response.headers.getall("WWW-Authenticate", ())))


@dataclass(eq=False)
class Exchange:
    credentials: Credentials
    headers: dict[str, str] = field(default_factory=dict)
    arguments: dict[str, Any] | None = None
    only_once: bool = False
    send_by: float | None = None

    call_left: bool = False
    """Whether the server may have received the tool call."""
    has_progressed: bool = False
    status: int | None = None
    retry_after: str = ""
    rejection: Rejection | None = None
    error: BaseException | None = None
    body: list[bytes] = field(default_factory=list)
    declined: list[str] = field(default_factory=list)
    """Questions that the server had for the user."""
    limit: asyncio.Timeout | None = None
    """A time limit to bring forward if the request fails."""

    @asynccontextmanager
    async def failing_fast(
        self, seconds: float | None = None, *, applies: bool = True
    ) -> AsyncIterator[None]:
        """On the SSE transport, the SDK leaves a request waiting for ever if its POST fails."""
        if not applies:
            yield
            return
        try:
            async with asyncio.timeout(seconds) as self.limit:
                yield
        except TimeoutError:
            raise ConnectionError from None
        finally:
            self.limit = None

    def give_up(self) -> None:
        if self.limit and not self.limit.expired():
            self.limit.reschedule(0)


current_exchange: ContextVar[Exchange] = ContextVar("current_exchange")


class HttpClient(httpx2.AsyncClient):
    def __init__(self) -> None:
        super().__init__(
            transport=_Transport(),
            # One client serves many users, and a cookie of one must not go out for another.
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
            trust_env=False,
        )
        for chosen_by_aiohttp in ("accept-encoding", "connection", "user-agent"):
            del self.headers[chosen_by_aiohttp]
        self._answered_at: dict[str, httpx2.URL] = {}

    def build_request(self, method: str, url: Any, **options: Any) -> httpx2.Request:
        message = options.pop("json", None)
        is_call = bool(message) and message.get("method") == "tools/call"
        if is_call:
            message["params"]["arguments"] = current_exchange.get().arguments
            # A write follows no redirect, so it goes straight to where the handshake was led.
            url = self._answered_at.get(str(url), url)
        if message is not None:
            options["content"] = exact_json.encode(message)
        request = super().build_request(method, url, **options)
        if message is not None:
            request.headers["Content-Type"] = "application/json"
        request.extensions["is_call"] = is_call
        request.extensions["first_url"] = str(url)
        return request

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        response = await super().send(request, **options)
        if request.method == "POST" and response.is_success and not request.extensions["is_call"]:
            self._answered_at[request.extensions["first_url"]] = request.url
        return response


class _Transport(httpx2.AsyncBaseTransport):
    """aiohttp, which costs a fraction of the default transport's CPU and never resends a POST."""

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        exchange = current_exchange.get()
        is_call = request.extensions.get("is_call", False)
        headers = {**request.headers, **exchange.credentials.headers, **exchange.headers}
        if not is_call and exchange.arguments is not None:
            # A cancellation or a reconnect says nothing about the call.
            exchange = Exchange(exchange.credentials)
        # The server may be closing a kept connection at this very moment, which would look like a
        # lost answer. A write gets a new one.
        session = http_session(reuse_connections=not exchange.only_once)
        url = str(request.url)
        exchange.call_left, exchange.status = is_call, None
        try:
            seconds_left = exchange.send_by - time.time() if exchange.send_by else math.inf
            if seconds_left <= 0:
                raise aiohttp.ConnectionTimeoutError
            response = await session.request(
                request.method,
                url,
                data=await request.aread() or None,
                headers=headers,
                allow_redirects=False,
                proxy=proxy_for(url),
                timeout=aiohttp.ClientTimeout(connect=min(seconds_left, CONNECT_TIMEOUT_SECONDS)),
            )
        except (aiohttp.ClientError, OSError) as error:
            exchange.error = error
            if isinstance(error, NeverConnected):
                exchange.call_left = False
            exchange.give_up()
            raise httpx2.NetworkError(type(error).__name__) from error
        exchange.status = response.status
        exchange.retry_after = response.headers.get("Retry-After", "")
        if is_call and exchange.only_once and 300 <= response.status < 400:
            # The SDK would send it again, and the server may have acted before it redirected.
            response.close()
            exchange.give_up()
            raise httpx2.NetworkError("a write was redirected")
        exchange.rejection = rejection_in(response) or exchange.rejection
        if response.status >= 400:
            exchange.give_up()
        kept = [pair for pair in response.raw_headers if pair[0].lower() != b"content-encoding"]
        stream = _Body(response, exchange if request.method == "POST" else None)
        return httpx2.Response(response.status, headers=kept, stream=stream)


class _Body(httpx2.AsyncByteStream):
    def __init__(self, response: aiohttp.ClientResponse, exchange: Exchange | None) -> None:
        self._response = response
        self._exchange = exchange

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        try:
            async for chunk in self._response.content.iter_any():
                if self._exchange:
                    self._exchange.body.append(chunk)
                    if (size := size + len(chunk)) > MAX_RESPONSE_BYTES:
                        raise ResponseTooLarge
                yield chunk
        except (aiohttp.ClientError, OSError, ResponseTooLarge) as error:
            if self._exchange:
                self._exchange.error = error
            raise httpx2.ReadError(type(error).__name__) from error

    async def aclose(self) -> None:
        self._response.release()
