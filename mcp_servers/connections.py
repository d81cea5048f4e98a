"""MCP clients stay connected: one per server, or one per user where the server keeps sessions."""

import asyncio
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import Implementation

from config.core.broadcast import spawn
from config.core.outbound import explain
from mcp_servers.calls import Endpoint, ServerUnreachable
from mcp_servers.transport import (
    MAX_RESPONSE_BYTES,
    Exchange,
    HttpClient,
    ResponseTooLarge,
    current_exchange,
)

logger = logging.getLogger(__name__)

HANDSHAKE_TIMEOUT_SECONDS = 15
IDLE_SECONDS = 240
FIRST_PROTOCOL_WITHOUT_SESSIONS = "2026-07-28"


def explain_failure(exchange: Exchange, error: BaseException) -> str:
    if isinstance(exchange.error, ResponseTooLarge):
        return f"its answer is larger than {MAX_RESPONSE_BYTES // 2**20} MB"
    if exchange.error or isinstance(error, TimeoutError):
        return explain(exchange.error or error)
    if exchange.status in (401, 403):
        return f"it refused our credentials (HTTP {exchange.status})"
    if exchange.status and exchange.status >= 300:
        return f"it answered HTTP {exchange.status}"
    return "it gave no valid MCP answer"


class Connection:
    """A task owns the client, because the SDK must be left by the task that entered it."""

    def __init__(self, endpoint: Endpoint, headers: dict[str, str]) -> None:
        self._client: Client | None = None
        self._failure = "the connection was lost"
        self._settled = asyncio.Event()
        self._retired = asyncio.Event()
        self._unused = asyncio.Event()
        self._unused.set()
        self._users = 0
        self._last_used = time.monotonic()
        self.task = spawn(self._hold(endpoint, Exchange(headers)))

    @property
    def usable(self) -> bool:
        return not self._retired.is_set()

    async def client(self) -> Client:
        await self._settled.wait()
        if self._client is None:
            raise ServerUnreachable(self._failure)
        return self._client

    @contextmanager
    def in_use(self) -> Iterator[None]:
        self._users += 1
        self._unused.clear()
        try:
            yield
        finally:
            self._users -= 1
            self._last_used = time.monotonic()
            if not self._users:
                self._unused.set()

    @property
    def has_session(self) -> bool:
        return not self._client or self._client.protocol_version < FIRST_PROTOCOL_WITHOUT_SESSIONS

    async def still_has_session(self, identity: str) -> bool:
        """Ask before a write, which cannot be tried again, whether a restart ended the session."""
        if self.has_session:
            current_exchange.set(Exchange({"X-Caller-Identity": identity}))
            try:
                with self.in_use():
                    await (await self.client()).session.send_ping()
            except Exception:
                self.retire()
        return self.usable

    def retire(self) -> None:
        """Take no new call, and close once those under way have ended."""
        self._retired.set()

    async def _hold(self, endpoint: Endpoint, handshake: Exchange) -> None:
        current_exchange.set(handshake)
        try:
            async with (
                asyncio.timeout(HANDSHAKE_TIMEOUT_SECONDS) as limit,
                HttpClient(endpoint.token) as http,
                _new_client(endpoint.url, http) as self._client,
            ):
                limit.reschedule(None)
                self._settled.set()
                await self._until_retired()
                await self._unused.wait()
        except Exception as error:
            self._failure = explain_failure(handshake, error)
            logger.info("MCP server %s: %s", endpoint.name, self._failure)
        finally:
            self._client = None
            self._retired.set()
            self._settled.set()

    async def _until_retired(self) -> None:
        while self.usable:
            try:
                await asyncio.wait_for(self._retired.wait(), IDLE_SECONDS)
            except TimeoutError:
                if not self._users and time.monotonic() - self._last_used >= IDLE_SECONDS:
                    self.retire()


def _new_client(url: str, http: HttpClient) -> Client:
    transport = streamable_http_client(
        url,
        http_client=http,
        max_sse_event_size=MAX_RESPONSE_BYTES,
        keep_open_on_network_error=True,
    )
    return Client(
        transport,
        client_info=Implementation(name="countersign", version="1"),
        cache=None,
        validate_tool_results=False,
    )


_shared: dict[Endpoint, Connection] = {}
_personal: dict[tuple[Endpoint, str], Connection] = {}


async def connection_for(endpoint: Endpoint, user: str, identity: str) -> Connection:
    """A connection that is ready. Raises ServerUnreachable."""
    if (shared := _shared.get(endpoint)) and shared.usable:
        return shared
    # Until the handshake shows that the server keeps no sessions, the connection is one user's.
    key = (endpoint, user)
    connection = _personal.get(key)
    if connection is None or not connection.usable:
        connection = _personal[key] = Connection(endpoint, {"X-Caller-Identity": identity})
        connection.task.add_done_callback(lambda _: _forget(key, connection))
    await connection.client()
    if not connection.has_session:
        _shared[endpoint] = connection
    return connection


def _forget(key: tuple[Endpoint, str], connection: Connection) -> None:
    if _personal.get(key) is connection:
        del _personal[key]
    if _shared.get(key[0]) is connection:
        del _shared[key[0]]


async def close_connections() -> None:
    connections = list(_personal.values())
    for connection in connections:
        connection.retire()
    if connections:
        await asyncio.wait([connection.task for connection in connections], timeout=2)
