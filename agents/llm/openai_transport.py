"""Streams from an OpenAI-format endpoint. LiteLLM would cost more CPU than the rest of a turn."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import suppress
from typing import Any

import aiohttp

from agents.llm.endpoint import ModelEndpoint
from agents.llm.event_stream import HEAD_BYTES, EventReader
from agents.llm.failures import Fault, ModelFailure
from agents.llm.providers import OPENAI_FORMAT
from agents.llm.wire import END_OF_STREAM, Chunk, ModelRequest
from config.core import exact_json
from config.core.outbound import explain, http_session, proxy_for

READ_PAUSE_SECONDS = 0.05
CLOSING_SECONDS = 0.25
MAX_STREAM_BYTES = 256 * 1024 * 1024


async def stream_chunks(
    endpoint: ModelEndpoint, request: ModelRequest
) -> AsyncGenerator[list[Chunk], None]:
    """Yield all the chunks of each read together."""
    url = f"{endpoint.api_base}/chat/completions"
    try:
        async with http_session().post(
            url,
            params=endpoint.query,
            data=exact_json.encode(_body(endpoint, request)),
            headers=_headers(endpoint),
            allow_redirects=False,
            proxy=proxy_for(url),
        ) as response:
            if response.status != 200:
                raise await _refusal(response)
            reader, has_spoken = EventReader(), False
            while data := await response.content.readany():
                if response.content.total_bytes > MAX_STREAM_BYTES:
                    raise ModelFailure("its answer is too large")
                chunks = reader.read(data)
                yield chunks
                if chunks and chunks[-1] is END_OF_STREAM:
                    await _let_it_close(response)
                    return
                has_spoken = has_spoken or any(map(_has_words, chunks))
                if has_spoken:
                    await _let_chunks_gather(response)
            yield reader.end()
    except (aiohttp.ClientError, OSError) as error:
        raise ModelFailure(explain(error), Fault.PASSING) from error


def _headers(endpoint: ModelEndpoint) -> dict[str, str]:
    headers = {"content-type": "application/json", "accept": "text/event-stream"}
    if endpoint.api_key:
        headers["authorization"] = f"Bearer {endpoint.api_key}"
    return headers | {name.lower(): value for name, value in endpoint.headers.items()}


def _body(endpoint: ModelEndpoint, request: ModelRequest) -> dict[str, Any]:
    """What stays the same from turn to turn comes first. A null in the extra body removes a key."""
    # OpenAI's newer models refuse the old name, and many other servers ignore the new one.
    is_openai = endpoint.api_base == OPENAI_FORMAT["openai"][0]
    limit = "max_tokens"
    if is_openai or "max_completion_tokens" in endpoint.body:
        limit = "max_completion_tokens"
    body = {
        "model": endpoint.model,
        "tools": request.tools,
        "messages": request.messages_for(endpoint),
        "stream": True,
        "stream_options": {"include_usage": True},
        limit: request.choice.max_tokens,
        **request.options_for(endpoint),
        **endpoint.body,
    }
    return {key: value for key, value in body.items() if value is not None}


def _has_words(chunk: Chunk) -> bool:
    return any(choice.delta and choice.delta.content for choice in chunk.choices or ())


async def _let_chunks_gather(response: aiohttp.ClientResponse) -> None:
    """Leave the socket unread for a moment: waking for each token is most of a stream's cost."""
    transport = response.connection.transport if response.connection else None
    if transport is None or response.content.is_eof():
        return
    transport.pause_reading()
    try:
        await asyncio.sleep(READ_PAUSE_SECONDS)
    finally:
        if not transport.is_closing():
            transport.resume_reading()


async def _let_it_close(response: aiohttp.ClientResponse) -> None:
    """The answer is whole. Its connection is used again if the body ends too, which it may not."""
    if not response.content.is_eof():
        with suppress(aiohttp.ClientError, OSError):
            async with asyncio.timeout(CLOSING_SECONDS):
                await response.content.wait_eof()


async def _refusal(response: aiohttp.ClientResponse) -> ModelFailure:
    body = b""
    while len(body) < HEAD_BYTES and (data := await response.content.readany()):
        body += data
    return ModelFailure.from_response(response.status, body, response.headers.get("Retry-After"))
