"""Posting a request to a model, and reading its stream. Both direct transports do it here."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import suppress
from typing import Protocol

import aiohttp

from agents.llm.event_stream import HEAD_BYTES
from agents.llm.failures import Fault, ModelFailure
from agents.llm.wire import END_OF_STREAM, Chunk
from config.core.outbound import explain, http_session, proxy_for

READ_PAUSE_SECONDS = 0.05
LONGEST_READ_PAUSE_SECONDS = 0.125
READS_PER_SECOND = 4000
"""Of all streams together. Past it, each pauses longer, so that the process keeps up."""
CLOSING_SECONDS = 0.25
MAX_STREAM_BYTES = 256 * 1024 * 1024

_paused: set[asyncio.BaseTransport] = set()


class ConnectionFailure(ModelFailure):
    """No connection was made, or it was lost."""


class ChunkReader(Protocol):
    def read(self, data: bytes) -> list[Chunk]: ...

    def end(self) -> list[Chunk]: ...


async def post_for_chunks(
    url: str, query: dict[str, str], headers: dict[str, str], body: bytes, reader: ChunkReader
) -> AsyncGenerator[list[Chunk], None]:
    """Yield all the chunks of each read together."""
    try:
        async with http_session().post(
            url,
            params=query,
            data=body,
            headers=headers,
            allow_redirects=False,
            proxy=proxy_for(url),
        ) as response:
            if response.status != 200:
                raise await _refusal(response)
            has_spoken = False
            while data := await response.content.readany():
                if response.content.total_bytes > MAX_STREAM_BYTES:
                    raise ModelFailure("its answer is too large")
                chunks = reader.read(data)
                yield chunks
                if chunks and chunks[-1] is END_OF_STREAM:
                    await _let_it_close(response)
                    return
                has_spoken = has_spoken or any(map(_has_words, chunks))
                if has_spoken and not (chunks and _is_last(chunks[-1])):
                    await _let_chunks_gather(response)
            yield reader.end()
    except (aiohttp.ClientError, OSError) as error:
        raise ConnectionFailure(explain(error), Fault.PASSING) from error


def _is_last(chunk: Chunk) -> bool:
    return bool(chunk.choices and chunk.choices[0].finish_reason and chunk.usage)


def _has_words(chunk: Chunk) -> bool:
    return any(choice.delta and choice.delta.content for choice in chunk.choices or ())


async def _let_chunks_gather(response: aiohttp.ClientResponse) -> None:
    """Leave the socket unread for a moment: waking for each token is most of a stream's cost."""
    transport = response.connection.transport if response.connection else None
    if transport is None or response.content.is_eof():
        return
    transport.pause_reading()
    _paused.add(transport)
    try:
        pause = max(READ_PAUSE_SECONDS, len(_paused) / READS_PER_SECOND)
        await asyncio.sleep(min(pause, LONGEST_READ_PAUSE_SECONDS))
    finally:
        _paused.discard(transport)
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
