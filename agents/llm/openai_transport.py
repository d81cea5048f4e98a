"""Streams from an OpenAI-format endpoint. LiteLLM would cost more CPU than the rest of a turn."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import suppress
from typing import Any

import aiohttp
import msgspec

from agents.llm.endpoint import OPENAI_FORMAT, ModelEndpoint
from agents.llm.wire import END_OF_STREAM, Chunk, ModelFailure, ModelRequest, error_text
from config.core import exact_json
from config.core.outbound import CONNECT_TIMEOUT_SECONDS, explain, http_session, proxy_for

READ_PAUSE_SECONDS = 0.05
MAX_STREAM_BYTES = 256 * 1024 * 1024
MAX_LINE_BYTES = 8 * 1024 * 1024

_decode_chunk = msgspec.json.Decoder(Chunk).decode


async def stream_chunks(
    endpoint: ModelEndpoint, request: ModelRequest
) -> AsyncGenerator[list[Chunk], None]:
    """Yield all the chunks of each read together."""
    url = f"{endpoint.api_base}/chat/completions"
    headers = {"Content-Type": "application/json", "Accept": "text/event-stream"}
    if endpoint.api_key:
        headers["Authorization"] = f"Bearer {endpoint.api_key}"
    timeout = aiohttp.ClientTimeout(
        sock_connect=CONNECT_TIMEOUT_SECONDS, sock_read=endpoint.timeout_seconds
    )
    try:
        async with http_session().post(
            url,
            data=exact_json.encode(_body(endpoint, request)),
            headers=headers,
            timeout=timeout,
            allow_redirects=False,
            proxy=proxy_for(url),
        ) as response:
            if response.status != 200:
                raise await _refusal(response)
            rest, has_spoken = b"", False
            while data := await response.content.readany():
                *lines, rest = (rest + data).split(b"\n")
                if len(rest) > MAX_LINE_BYTES or response.content.total_bytes > MAX_STREAM_BYTES:
                    raise ModelFailure("its answer is too large")
                chunks = _parse(lines)
                yield chunks
                has_spoken = has_spoken or any(map(_has_words, chunks))
                if has_spoken:
                    await _let_chunks_gather(response)
            yield _parse([rest])
    except (aiohttp.ClientError, OSError) as error:
        is_silent = isinstance(error, aiohttp.SocketTimeoutError)
        raise ModelFailure(explain(error), passing=not is_silent) from error


def _body(endpoint: ModelEndpoint, request: ModelRequest) -> dict[str, Any]:
    # OpenAI's newer models refuse the old name, and many other servers ignore the new one.
    is_openai = endpoint.api_base == OPENAI_FORMAT["openai"][0]
    body = {
        "model": endpoint.model,
        "messages": request.messages,
        "stream": True,
        "stream_options": {"include_usage": True},
        "max_completion_tokens" if is_openai else "max_tokens": request.choice.max_tokens,
        **request.sampling(),
    }
    if request.tools:
        body["tools"] = request.tools
    return body


def _parse(lines: list[bytes]) -> list[Chunk]:
    events = [line[5:].strip() for line in lines if line.startswith(b"data:")]
    try:
        return [END_OF_STREAM if e == b"[DONE]" else _decode_chunk(e) for e in events if e]
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        raise ModelFailure("its answer was cut off or is malformed", passing=True) from error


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


async def _refusal(response: aiohttp.ClientResponse) -> ModelFailure:
    detail = ""
    with suppress(ValueError):
        detail = error_text(exact_json.loads(await response.content.read(65536)))
    return ModelFailure.from_status(response.status, detail, response.headers.get("Retry-After"))
