"""Asking a model: one interface over two transports, and the only layer that retries."""

import asyncio
import random
from collections.abc import Callable
from contextlib import aclosing

from agents.llm import litellm_transport, openai_transport
from agents.llm.assembly import Answer
from agents.llm.endpoint import ModelEndpoint
from agents.llm.wire import ModelFailure, ModelRequest

RETRY_WAITS_SECONDS = (0.5, 1.5)
MAX_RETRY_AFTER_SECONDS = 20

OnWords = Callable[[str, str], None]
"""Called with new reasoning and new text as they arrive."""


async def ask_model(endpoint: ModelEndpoint, request: ModelRequest, on_words: OnWords) -> Answer:
    """Return the whole answer, or raise ModelFailure."""
    if endpoint.missing_variable:
        raise ModelFailure(f"the environment variable {endpoint.missing_variable} is not set")
    waits = iter(RETRY_WAITS_SECONDS)
    while True:
        answer = Answer()
        try:
            return await _attempt(endpoint, request, answer, on_words)
        except ModelFailure as failure:
            wait = next(waits, None)
            # Words that were shown cannot be taken back, and a second try would double them.
            has_spoken = bool(answer.text_pieces or answer.reasoning_pieces)
            asks_too_long = (failure.retry_after or 0) > MAX_RETRY_AFTER_SECONDS
            if wait is None or has_spoken or asks_too_long or not failure.passing:
                why = _without_key(str(failure), endpoint)
                raise ModelFailure(why, status=failure.status) from None
            await asyncio.sleep(failure.retry_after or wait * random.uniform(0.5, 1))


async def _attempt(
    endpoint: ModelEndpoint, request: ModelRequest, answer: Answer, on_words: OnWords
) -> Answer:
    transport = openai_transport if endpoint.speaks_openai_format else litellm_transport
    async with aclosing(transport.stream_chunks(endpoint, request)) as stream:
        async for chunks in stream:
            reasoning, text = answer.add(chunks)
            if reasoning or text:
                on_words(reasoning, text)
    if not answer.finish_reason:
        raise ModelFailure("its answer was cut off", passing=True)
    return answer


def _without_key(text: str, endpoint: ModelEndpoint) -> str:
    return (text.replace(endpoint.api_key, "…") if len(endpoint.api_key) > 7 else text)[:400]
