"""Streams from Anthropic and Gemini, with LiteLLM's translations over our own connection.

`litellm.acompletion` costs several times the rest of a turn, and its translations very little.
They are its internals, so they are used only in the release that the contract tests have run on.
"""

import asyncio
import logging
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from functools import cache
from importlib.metadata import version
from typing import TYPE_CHECKING

from agents.llm.endpoint import ModelEndpoint
from agents.llm.failures import ModelFailure
from agents.llm.http_stream import ConnectionFailure, post_for_chunks
from agents.llm.litellm_transport import NOT_ITS_STREAM, cannot_make_request
from agents.llm.providers import NATIVE_FORMAT, load_litellm
from agents.llm.wire import Choice, Chunk, ModelRequest

if TYPE_CHECKING:
    from agents.llm.native.exchange import Exchange

logger = logging.getLogger(__name__)

TESTED_LITELLM = "1.115."
"""Raise it once tests/agents/test_native_contract.py passes with a newer release."""


async def reaches(endpoint: ModelEndpoint) -> bool:
    """The import takes seconds, which must neither hold up the streams nor count as the model's."""
    if endpoint.provider not in NATIVE_FORMAT:
        return False
    if not load_exchanges.cache_info().currsize:
        await asyncio.to_thread(load_exchanges)
    exchange = load_exchanges().get(endpoint.provider)
    return bool(exchange and exchange.suits(endpoint))


@cache
def load_exchanges() -> "dict[str, type[Exchange]]":
    load_litellm()
    if (installed := version("litellm")).startswith(TESTED_LITELLM):
        with suppress(ImportError):
            from agents.llm.native.anthropic import AnthropicExchange
            from agents.llm.native.exchange import warm_up
            from agents.llm.native.gemini import GeminiExchange

            for provider in NATIVE_FORMAT:
                warm_up(provider)
            return {"anthropic": AnthropicExchange, "gemini": GeminiExchange}
    logger.warning("LiteLLM %s is untested: Anthropic and Gemini take its slower path.", installed)
    return {}


async def stream_chunks(
    endpoint: ModelEndpoint, request: ModelRequest
) -> AsyncGenerator[list[Chunk], None]:
    exchange = load_exchanges()[endpoint.provider](endpoint)
    try:
        await exchange.prepare(request)
    except Exception as error:
        raise cannot_make_request(error) from error
    while True:
        url, headers, body = exchange.begin()
        reply = post_for_chunks(url, endpoint.query, headers, body, exchange)
        try:
            async with aclosing(reply):
                async for chunks in reply:
                    yield chunks
        except ModelFailure as failure:
            if exchange.mend(failure):
                continue
            is_whole = exchange.finish_reason and isinstance(failure, ConnectionFailure)
            if not (is_whole or exchange.awaits_continuation):
                raise
        if not exchange.has_begun:
            raise ModelFailure(NOT_ITS_STREAM)
        if exchange.awaits_continuation:  # None came, so the answer is as one at the token limit.
            yield [Chunk([Choice(finish_reason="length")], exchange.usage())]
        if not exchange.go_on():
            return
