"""The SDK's three transports, each made to send exact numbers."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from mcp import StdioServerParameters
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import JSONRPCRequest

from config.core import exact_json
from mcp_servers.calls import Endpoint, ServerUnreachable
from mcp_servers.models import Transport
from mcp_servers.transport import MAX_RESPONSE_BYTES, HttpClient, current_exchange


@asynccontextmanager
async def open_transport(endpoint: Endpoint) -> AsyncIterator[Any]:
    if endpoint.transport == Transport.STDIO:
        async with _stdio(endpoint) as streams:
            yield streams
    elif endpoint.transport == Transport.SSE:
        async with sse_client(
            endpoint.url,
            httpx_client_factory=lambda *_, **__: HttpClient(),
            max_sse_event_size=MAX_RESPONSE_BYTES,
        ) as streams:
            yield streams
    else:
        async with (
            HttpClient() as http,
            streamable_http_client(
                endpoint.url,
                http_client=http,
                max_sse_event_size=MAX_RESPONSE_BYTES,
                keep_open_on_network_error=True,
            ) as streams,
        ):
            yield streams


@asynccontextmanager
async def _stdio(endpoint: Endpoint) -> AsyncIterator[Any]:
    if not endpoint.command:
        raise ServerUnreachable("the settings no longer list its command")
    program, *arguments = endpoint.command
    # Beside these, the SDK passes on only PATH, HOME and the like.
    parameters = StdioServerParameters(
        command=program, args=arguments, env=dict(endpoint.variables)
    )
    # What it prints may hold its secrets, so that stays out of our log.
    with open(os.devnull, "w") as nowhere:  # noqa: ASYNC230, PTH123
        async with stdio_client(parameters, errlog=nowhere) as (reader, writer):
            yield reader, _ExactWriter(writer)


class _ExactCall(JSONRPCRequest):
    def model_dump_json(self, **options: Any) -> str:
        return exact_json.dumps(
            {"jsonrpc": "2.0", "id": self.id, "method": self.method, "params": self.params}
        )


class _ExactWriter:
    """Puts a call's own arguments back in: the SDK has turned its decimals into strings."""

    def __init__(self, writer: Any) -> None:
        self._writer = writer

    async def send(self, item: Any) -> None:
        call = item.message
        if getattr(call, "method", None) == "tools/call":
            exchange = current_exchange.get()
            params = {**call.params, "arguments": exchange.arguments}
            item.message = _ExactCall.model_construct(
                jsonrpc="2.0", id=call.id, method=call.method, params=params
            )
            exchange.call_left = True
        await self._writer.send(item)

    async def aclose(self) -> None:
        await self._writer.aclose()

    async def __aenter__(self) -> "_ExactWriter":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
