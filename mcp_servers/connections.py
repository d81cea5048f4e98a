"""MCP clients stay connected: one per server, or one per user where the server keeps sessions."""

import asyncio
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from typing import Any

from mcp import Client, types

from config.core.broadcast import spawn
from config.core.outbound import explain
from mcp_servers.calls import Endpoint, ServerUnreachable
from mcp_servers.credentials import Credentials
from mcp_servers.models import Transport
from mcp_servers.opening import open_transport
from mcp_servers.transport import Exchange, ResponseTooLarge, current_exchange

logger = logging.getLogger(__name__)

HANDSHAKE_TIMEOUT_SECONDS = 15
IDLE_SECONDS = 240
FIRST_PROTOCOL_WITHOUT_SESSIONS = "2026-07-28"


def failure_of(exchange: Exchange, error: BaseException) -> ServerUnreachable:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    status = exchange.status or 0
    if isinstance(error, ServerUnreachable):
        return error
    if isinstance(exchange.error, ResponseTooLarge):
        return ServerUnreachable(str(exchange.error), is_down=False)
    if exchange.error or (isinstance(error, TimeoutError) and status < 400):
        return ServerUnreachable(explain(exchange.error or error))
    if status in (401, 403):
        why = f"it refused our credentials (HTTP {status})"
        return ServerUnreachable(why, is_down=False, rejection=exchange.rejection)
    if status >= 300:
        return ServerUnreachable(
            f"it answered HTTP {status}", is_down=status >= 500 or status == 404
        )
    if isinstance(error, OSError):
        return ServerUnreachable("its program could not be started")
    if getattr(error, "code", None) == types.CONNECTION_CLOSED:
        return ServerUnreachable("the connection was lost")
    return ServerUnreachable("it gave no valid MCP answer")


class Connection:
    """A task owns the client, because the SDK must be left by the task that entered it."""

    def __init__(self, endpoint: Endpoint, credentials: Credentials) -> None:
        self._endpoint = endpoint
        self._client: Client | None = None
        self._failure = ServerUnreachable("the connection was lost")
        self._settled = asyncio.Event()
        self._retired = asyncio.Event()
        self._unused = asyncio.Event()
        self._unused.set()
        self._exchanges: list[Exchange] = []
        self._last_used = time.monotonic()
        self._own = Exchange(credentials)
        self.task = spawn(self._hold(self._own))

    @property
    def usable(self) -> bool:
        return not self._retired.is_set()

    @property
    def has_session(self) -> bool:
        is_modern = (
            self._client and self._client.protocol_version >= FIRST_PROTOCOL_WITHOUT_SESSIONS
        )
        return not is_modern or self._endpoint.transport != Transport.HTTP

    async def client(self) -> Client:
        await self._settled.wait()
        if self._client is None:
            raise copy(self._failure)
        return self._client

    @contextmanager
    def in_use(self, exchange: Exchange) -> Iterator[None]:
        current_exchange.set(exchange)
        if self.has_session:
            # The session's own requests (a reconnect, its end) must not carry what has expired.
            self._own.credentials = exchange.credentials
        self._exchanges.append(exchange)
        self._unused.clear()
        try:
            yield
        finally:
            self._exchanges.remove(exchange)
            self._last_used = time.monotonic()
            if not self._exchanges:
                self._unused.set()

    async def still_has_session(self, credentials: Credentials) -> bool:
        """Ask before a write, which cannot be tried again, whether a restart ended the session.

        It also tries an OAuth token, and raises ServerUnreachable if that is rejected.
        """
        if self.has_session or credentials.access_token:
            try:
                with self.in_use(exchange := Exchange(credentials)):
                    async with exchange.failing_fast(HANDSHAKE_TIMEOUT_SECONDS):
                        await _say_anything(await self.client())
            except Exception as error:
                self.retire_after(exchange)
                if exchange.rejection and credentials.access_token:
                    raise failure_of(exchange, error) from None
                return False
        return self.usable

    def retire(self) -> None:
        """Take no new call, and close once those under way have ended."""
        self._retired.set()

    def retire_after(self, failed: Exchange) -> None:
        """One user's bad token is no reason to close a connection that serves the others."""
        if self.has_session or not failed.rejection:
            self.retire()

    async def _hold(self, handshake: Exchange) -> None:
        current_exchange.set(handshake)
        client = Client(
            open_transport(self._endpoint),
            client_info=types.Implementation(name="countersign", version="1"),
            # Servers on the old SSE transport leave a request before the handshake unanswered.
            mode="legacy" if self._endpoint.transport == Transport.SSE else "auto",
            elicitation_callback=self._decline,
            cache=None,
            validate_tool_results=False,
        )
        try:
            limit = asyncio.timeout(HANDSHAKE_TIMEOUT_SECONDS)
            handshake.limit = limit if self._endpoint.transport == Transport.SSE else None
            async with limit, client as self._client:
                handshake.limit = None
                limit.reschedule(None)
                self._settled.set()
                await self._until_retired()
                await self._unused.wait()
        except Exception as error:
            self._failure = failure_of(handshake, error)
            logger.info("MCP server %s: %s", self._endpoint.name, self._failure)
        finally:
            self._client = None
            self._retired.set()
            self._settled.set()

    async def _decline(self, context: Any, params: Any) -> types.ElicitResult:
        # Only a connection with a session gets here, and all its calls are one person's.
        for exchange in self._exchanges if self.has_session else ():
            exchange.declined.append(params.message)
        return types.ElicitResult(action="decline")

    async def _until_retired(self) -> None:
        while self.usable:
            try:
                await asyncio.wait_for(self._retired.wait(), IDLE_SECONDS)
            except TimeoutError:
                if not self._exchanges and time.monotonic() - self._last_used >= IDLE_SECONDS:
                    self.retire()


async def _say_anything(client: Client) -> None:
    if client.protocol_version < FIRST_PROTOCOL_WITHOUT_SESSIONS:
        await client.session.send_ping()
    else:
        await client.session.send_discover(client.protocol_version)


_shared: dict[Endpoint, Connection] = {}
_personal: dict[tuple[Endpoint, str], Connection] = {}


async def connection_for(endpoint: Endpoint, credentials: Credentials) -> Connection:
    """A connection that is ready. Raises ServerUnreachable."""
    if (shared := _shared.get(endpoint)) and shared.usable:
        return shared
    # Until the handshake shows that the server keeps no sessions, the connection is one user's.
    key = (endpoint, credentials.user)
    connection = _personal.get(key)
    if connection is None or not connection.usable:
        connection = _personal[key] = Connection(endpoint, credentials)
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
        await asyncio.wait([connection.task for connection in connections], timeout=5)
