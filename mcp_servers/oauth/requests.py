"""Requests for metadata, registrations and tokens."""

from collections.abc import Awaitable, Callable
from contextlib import nullcontext

import aiohttp
import httpx2
from mcp.client.oauth import OAuthError

from config.core.guard import AddressRefused, guarded_session
from config.core.outbound import http_session, proxy_for
from mcp_servers.calls import Endpoint

TIMEOUT_SECONDS = 10
MAX_BODY_BYTES = 256 * 1024

IdentityFor = Callable[[str], Awaitable[str]]
"""Signs the user's identity for an audience."""


class OAuthTransport(httpx2.AsyncBaseTransport):
    """A server's metadata can point anywhere. Hosts that no integrator set go through the guard."""

    def __init__(self, endpoint: Endpoint, identity_for: IdentityFor | None) -> None:
        assert endpoint.oauth
        self._known_hosts = {httpx2.URL(url).host for url in (endpoint.url, endpoint.oauth.issuer)}
        self._endpoint = endpoint
        self._identity_for = identity_for

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        url, headers = str(request.url), dict(request.headers)
        if self._identity_for:
            headers["X-Caller-Identity"] = await self._identity_for(self._audience(request.url))
        is_known = request.url.host in self._known_hosts
        # A new connection each time: a refresh token may be good for only one try.
        sessions = (
            nullcontext(http_session(reuse_connections=False))
            if is_known
            else guarded_session(timeout_seconds=TIMEOUT_SECONDS)
        )
        try:
            async with (
                sessions as session,
                session.request(
                    request.method,
                    url,
                    data=await request.aread() or None,
                    headers=headers,
                    allow_redirects=False,
                    proxy=proxy_for(url) if is_known else None,
                    timeout=aiohttp.ClientTimeout(total=TIMEOUT_SECONDS),
                ) as response,
            ):
                body = await _head_of(response)
        except AddressRefused as refusal:
            message = f"Its metadata points to {request.url.host}. {refusal}"
            raise OAuthError(message.removesuffix("."), reason="unsafe_url") from None
        except (aiohttp.ClientError, OSError) as error:
            raise httpx2.NetworkError(type(error).__name__) from None
        kept = [pair for pair in response.raw_headers if pair[0].lower() != b"content-encoding"]
        return httpx2.Response(response.status, headers=kept, content=body)

    def _audience(self, url: httpx2.URL) -> str:
        """Only the server gets an identity that the server would accept."""
        if url == httpx2.URL(self._endpoint.url):
            return self._endpoint.name
        return f"{url.scheme}://{url.netloc.decode()}"


async def _head_of(response: aiohttp.ClientResponse) -> bytes:
    if response.content_type == "text/event-stream":  # An MCP server's answer, which may not end.
        return b""
    body = b""
    async for chunk in response.content.iter_any():
        if len(body := body + chunk) >= MAX_BODY_BYTES:
            break
    return body
