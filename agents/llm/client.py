"""Asking a model: one interface over three transports, and the only layer that retries."""

import asyncio
import itertools
import random
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing

from agents.llm import litellm_transport, openai_transport
from agents.llm.assembly import Answer
from agents.llm.endpoint import ModelEndpoint
from agents.llm.failures import Fault, ModelFailure
from agents.llm.native import transport as native_transport
from agents.llm.wire import Chunk, ModelRequest

FIRST_WAIT_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 60
LONGEST_WAIT_BEFORE_FALLBACK_SECONDS = 5
MAX_REASON_LENGTH = 400

OnWords = Callable[[str, str], None]
"""Called with new reasoning and new text as they arrive."""
Transport = Callable[[ModelEndpoint, ModelRequest], AsyncGenerator[list[Chunk], None]]


async def ask_model(
    endpoint: ModelEndpoint,
    request: ModelRequest,
    on_words: OnWords,
    *,
    holds_text: bool = False,
    on_attempt: Callable[[], None] = lambda: None,
    on_use: Callable[[ModelEndpoint, ModelRequest, Answer], None] = lambda *_used: None,
    on_failure: Callable[[Answer, ModelFailure], Awaitable[None]] | None = None,
) -> Answer:
    """Return this model's whole answer, or raise ModelFailure. Its fallback is the caller's job.

    With `holds_text`, only reasoning is passed on. `on_failure` hears of each failed attempt,
    and `on_use` of each that the provider may charge for, however it ends.
    """
    if endpoint.missing_variable:
        why = f"the environment variable {endpoint.missing_variable} is not set"
        raise ModelFailure(why, Fault.SETTINGS)
    transport = await _transport_for(endpoint)
    has_spoken = False

    def pass_on(reasoning: str, text: str) -> None:
        nonlocal has_spoken
        if reasoning or not holds_text:
            has_spoken = True
            on_words(reasoning, "" if holds_text else text)

    for retries_made in itertools.count():
        answer = Answer()
        on_attempt()
        try:
            await _attempt(transport, endpoint, request, answer, pass_on)
            on_use(endpoint, request, answer)
            break
        except asyncio.CancelledError:
            on_use(endpoint, request, answer)
            raise
        except ModelFailure as failure:
            if answer.progress or answer.usage.prompt_tokens:
                on_use(endpoint, request, answer)
            if on_failure:
                await on_failure(answer, _for_people(failure, endpoint, has_spoken))
            wait = None if has_spoken else _wait_after(failure, retries_made, endpoint)
            if wait is None:
                raise _for_people(failure, endpoint, has_spoken) from None
            await asyncio.sleep(wait)
    return answer


async def _transport_for(endpoint: ModelEndpoint) -> Transport:
    if endpoint.speaks_openai_format:
        return openai_transport.stream_chunks
    if await native_transport.reaches(endpoint):
        return native_transport.stream_chunks
    await litellm_transport.prepare()
    return litellm_transport.stream_chunks


def _wait_after(failure: ModelFailure, retries_made: int, endpoint: ModelEndpoint) -> float | None:
    if failure.fault is not Fault.PASSING or retries_made >= endpoint.retries:
        return None
    longest = LONGEST_WAIT_BEFORE_FALLBACK_SECONDS if endpoint.fallback else LONGEST_WAIT_SECONDS
    asked = failure.retry_after or 0
    back_off = min(FIRST_WAIT_SECONDS * 3**retries_made, longest) * random.uniform(0.5, 1)
    return max(asked, back_off) if asked <= longest else None


def _for_people(failure: ModelFailure, endpoint: ModelEndpoint, has_spoken: bool) -> ModelFailure:
    why = endpoint.without_secrets(str(failure))[:MAX_REASON_LENGTH]
    if failure.retry_after:
        why += f", and asks to wait {failure.retry_after:.0f} seconds"
    shown = ModelFailure(why, failure.fault, status=failure.status)
    shown.has_spoken = has_spoken
    return shown


async def _attempt(
    transport: Transport,
    endpoint: ModelEndpoint,
    request: ModelRequest,
    answer: Answer,
    on_words: OnWords,
) -> None:
    now = asyncio.get_running_loop().time
    began = now()
    end = began + endpoint.total_seconds
    clock = asyncio.timeout_at(min(end, now() + endpoint.first_token_seconds))
    try:
        async with clock, aclosing(transport(endpoint, request)) as stream:
            async for chunks in stream:
                progress = answer.progress
                reasoning, text = answer.add(chunks)
                if not progress and answer.progress:
                    answer.first_token_ms = round((now() - began) * 1000)
                if answer.progress != progress and not clock.expired():
                    clock.reschedule(min(end, now() + endpoint.stall_seconds))
                if reasoning or text:
                    on_words(reasoning, text)
    except TimeoutError:
        if clock.when() == end:
            why = f"it did not finish its answer in {endpoint.total_seconds} seconds"
        elif answer.progress:
            why = f"it stalled for {endpoint.stall_seconds} seconds in mid-answer"
        else:
            why = f"it did not answer in time ({endpoint.first_token_seconds} seconds)"
        raise ModelFailure(why) from None
    if not answer.finish_reason:
        raise ModelFailure("its answer was cut off", Fault.PASSING)
    answer.drop_repeated_calls()
