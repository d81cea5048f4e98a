"""Sending an HTTP tool's request, and what its answer says about the outcome."""

import time
from dataclasses import dataclass, replace
from functools import partial

import aiohttp
from django.utils.translation import gettext as _

from config.core.errors import Invalid
from config.core.outbound import (
    CONNECT_TIMEOUT_SECONDS,
    NeverConnected,
    explain,
    http_session,
    proxy_for,
)
from config.core.redaction import without_secrets
from mcp_servers.attempts import not_sent, send_in_turn
from mcp_servers.calls import Endpoint, Outcome, ServerUnreachable, ToolReply, ToolRequest
from mcp_servers.connectors.rest.operation import operation_of
from mcp_servers.connectors.rest.requests import HttpRequest, build_request
from mcp_servers.credentials import Credentials, credentials_for, renew
from mcp_servers.models import OPERATION
from mcp_servers.redaction import secrets_of
from mcp_servers.transport import MAX_RESPONSE_BYTES, ResponseTooLarge, rejection_in

CHECK_TIMEOUT_SECONDS = 10
MAX_ERROR_LENGTH = 4000

_GATEWAY_FAILURES = (502, 503, 504)
_GAVE_UP_WAITING = (408, 499)


@dataclass(frozen=True, slots=True)
class _Answer:
    response: aiohttp.ClientResponse
    text: str
    """Without secrets."""

    @property
    def status_line(self) -> str:
        return f"HTTP {self.response.status}"


async def call_tool(request: ToolRequest) -> ToolReply:
    """The caller sets the time limit."""
    try:
        operation = operation_of({OPERATION: request.operation})
        prepared = build_request(request.endpoint, operation, request.arguments)
    except Invalid as refusal:
        return ToolReply(Outcome.REFUSED, _("The call was not sent. %s") % refusal.message)
    return await send_in_turn(request, partial(_send, request, prepared))


async def check(endpoint: Endpoint) -> None:
    """OPTIONS, with no credentials, so that it can change nothing. Raises ServerUnreachable."""
    try:
        async with http_session(reuse_connections=False).options(
            endpoint.url,
            allow_redirects=False,
            proxy=proxy_for(endpoint.url),
            timeout=aiohttp.ClientTimeout(total=CHECK_TIMEOUT_SECONDS),
        ) as response:
            status = response.status
    except (aiohttp.ClientError, OSError) as error:
        raise ServerUnreachable(explain(error)) from None
    if status in _GATEWAY_FAILURES:
        raise ServerUnreachable(f"it answered HTTP {status}")


async def _send(request: ToolRequest, prepared: HttpRequest) -> ToolReply:
    try:
        credentials = await credentials_for(request.endpoint, request.caller, request.identity)
    except ServerUnreachable as failure:
        return not_sent(failure)
    try:
        answer = await _exchange(request, prepared, credentials)
    except ResponseTooLarge as error:
        return ToolReply(Outcome.NO_ANSWER, str(error))
    except (aiohttp.ClientError, OSError) as error:
        outcome = Outcome.NOT_SENT if isinstance(error, NeverConnected) else Outcome.NO_ANSWER
        return ToolReply(outcome, explain(error), server_is_down=True)
    rejection = rejection_in(answer.response)
    try:
        is_renewed = await renew(request.endpoint, request.caller, credentials, rejection)
    except ServerUnreachable as failure:
        return not_sent(failure)
    if is_renewed or answer.response.status == 401:
        return ToolReply(Outcome.NOT_SENT, f"it refused our credentials ({answer.status_line})")
    reply = _reply_to(answer, only_once=request.only_once)
    return replace(reply, retry_after=answer.response.headers.get("Retry-After", ""))


async def _exchange(
    request: ToolRequest, prepared: HttpRequest, credentials: Credentials
) -> _Answer:
    seconds_left = request.send_by - time.time()
    if seconds_left <= 0:
        raise aiohttp.ConnectionTimeoutError
    headers = {
        "Accept": "application/json, */*;q=0.1",
        **prepared.headers,
        **credentials.headers,
        **request.trace_context,
        "Idempotency-Key": request.idempotency_key,
    }
    # A kept connection that the server is just closing would look like a lost answer.
    async with http_session(reuse_connections=not request.only_once).request(
        prepared.method,
        prepared.url,
        data=prepared.body,
        headers=headers,
        skip_auto_headers=("Content-Type",),
        allow_redirects=False,
        proxy=proxy_for(request.endpoint.url),
        timeout=aiohttp.ClientTimeout(connect=min(seconds_left, CONNECT_TIMEOUT_SECONDS)),
        middlewares=(_NoSecondTry(),),
    ) as response:
        body = bytearray()
        async for chunk in response.content.iter_any():
            body += chunk
            if len(body) > MAX_RESPONSE_BYTES:
                raise ResponseTooLarge
    text = _text_of(response, body)
    return _Answer(response, without_secrets(text, secrets_of(request.endpoint, credentials)))


class _NoSecondTry:
    """aiohttp sends a GET, PUT or DELETE again if its connection is lost, even a new one."""

    has_left = False

    async def __call__(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        if self.has_left:
            raise aiohttp.ServerDisconnectedError
        self.has_left = True
        return await send(request)


def _text_of(response: aiohttp.ClientResponse, body: bytearray) -> str:
    """JSON is passed on as it came, so its numbers keep every digit."""
    if not body and response.status < 300:
        location = response.headers.get("Location", "")
        where = f" Location: {location}" if location.isprintable() and location else ""
        return f"HTTP {response.status}, with no content.{where}"
    try:
        text = body.decode(response.charset or "utf-8").removeprefix("\ufeff")
    except (LookupError, ValueError):
        text = "\0"
    if "\0" in text:
        return f"[Not shown: {len(body)} bytes of {response.content_type!a:.100} that are not text]"
    return text


def _reply_to(answer: _Answer, *, only_once: bool) -> ToolReply:
    status, said = answer.response.status, answer.text.strip()
    is_page = answer.response.content_type == "text/html"
    if 200 <= status < 300:
        if only_once and is_page and said.startswith("<"):
            # Sign-in gateways and maintenance pages answer so, with the API never reached.
            return ToolReply(Outcome.NO_ANSWER, f"it answered {answer.status_line} with a web page")
        return ToolReply(Outcome.SUCCEEDED, answer.text)
    if status == 304 and not only_once:
        return ToolReply(Outcome.SUCCEEDED, "HTTP 304: not modified.")
    if status == 429:
        return ToolReply(Outcome.NOT_SENT, f"it answered {answer.status_line}")
    if 400 <= status < 500 and status not in _GAVE_UP_WAITING:
        more = " [The rest is cut off.]" if len(said) > MAX_ERROR_LENGTH else ""
        text = f"{answer.status_line}: {said[:MAX_ERROR_LENGTH]}{more}"
        return ToolReply(
            Outcome.REFUSED, text if said else answer.status_line, is_forbidden=status == 403
        )
    says_something = not is_page and any(map(str.isalnum, said[:300]))
    detail = f" ({' '.join(said[:300].split())})" if says_something else ""
    why = f"it answered {answer.status_line}{detail}"
    return ToolReply(Outcome.NO_ANSWER, why, server_is_down=status >= 500)
