"""HTTP connections to addresses that integrators set: models and tool servers."""

import asyncio
import os
import ssl
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import Any, TypeVar
from urllib.request import getproxies, proxy_bypass

import aiohttp
from yarl import URL

Result = TypeVar("Result")

CONNECT_TIMEOUT_SECONDS = 10

NeverConnected = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.InvalidURL)
"""Errors that prove that the other side received nothing."""

_sessions: dict[tuple[asyncio.AbstractEventLoop, bool], aiohttp.ClientSession] = {}


def http_session(*, reuse_connections: bool = True) -> aiohttp.ClientSession:
    """This loop's shared client. It keeps no cookies: it serves every user."""
    key = (asyncio.get_running_loop(), reuse_connections)
    if key not in _sessions:
        _sessions[key] = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, force_close=not reuse_connections),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=CONNECT_TIMEOUT_SECONDS),
            headers={"User-Agent": "Countersign"},
        )
    return _sessions[key]


async def close_http_sessions() -> None:
    loop = asyncio.get_running_loop()
    for key in [key for key in list(_sessions) if key[0] is loop]:
        await _sessions.pop(key).close()


def run_apart(work: Coroutine[Any, Any, Result]) -> Result:
    """Make requests from sync code. In a thread of their own: this one may have a loop."""

    async def then_close() -> Result:
        try:
            return await work
        finally:
            await close_http_sessions()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, then_close()).result()


@lru_cache(maxsize=256)
def proxy_for(url: str) -> str | None:
    """The environment's proxy for an address. aiohttp's own look-up takes a thread per request."""
    address = URL(url)
    if address.host in ("localhost", "127.0.0.1", "::1") or proxy_bypass(address.host or ""):
        return None
    return getproxies().get(address.scheme)


def explain(error: BaseException) -> str:
    """Why a request failed, in a few words that hold no address or header."""
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return "its host name was not found"
    if isinstance(error, aiohttp.ClientSSLError | ssl.SSLError):
        return "its TLS certificate was not accepted"
    if isinstance(error, TimeoutError):
        return "it did not answer in time"
    if isinstance(error, aiohttp.ClientConnectorError):
        return os.strerror(error.errno).lower() if error.errno else "no connection could be made"
    if isinstance(error, aiohttp.InvalidURL):
        return "its address is not valid"
    return "the connection was lost"
