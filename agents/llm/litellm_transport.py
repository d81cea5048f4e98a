"""Streams through `litellm.acompletion`, from every provider that is not called directly."""

import asyncio
from collections.abc import AsyncGenerator, Iterator
from contextlib import AsyncExitStack
from copy import deepcopy
from typing import Any

import aiohttp
import msgspec

from agents.llm.endpoint import ModelEndpoint
from agents.llm.failures import Fault, ModelFailure
from agents.llm.providers import NATIVE_FORMAT, load_litellm
from agents.llm.wire import Choice, Chunk, ModelRequest, Usage
from config.core import exact_json
from config.core.outbound import explain

TRANSLATED = ("thinking", "reasoning_effort")
"""Keys of the extra body that LiteLLM puts into each provider's own terms."""
SWITCHES = {"max_retries": 0, "drop_params": True, "thought_signature_in_tool_call_id": False}
NOT_ITS_STREAM = "its address answers, but not with this provider's stream"


async def prepare() -> None:
    """The import takes seconds, which must neither hold up the streams nor count as the model's."""
    if not load_litellm.cache_info().currsize:
        await asyncio.to_thread(load_litellm)


async def stream_chunks(
    endpoint: ModelEndpoint, request: ModelRequest
) -> AsyncGenerator[list[Chunk], None]:
    litellm, stream = load_litellm(), None
    try:
        async with AsyncExitStack() as closing:
            arguments = _arguments(endpoint, request)
            if endpoint.query and endpoint.provider in NATIVE_FORMAT:
                arguments["client"] = await asyncio.to_thread(_client_with, endpoint.query)
                closing.push_async_callback(arguments["client"].close)
            stream = await litellm.acompletion(**arguments)
            closing.push_async_callback(stream.aclose)
            async for piece in stream:
                # LiteLLM makes up a finish reason and a usage if the provider gave none.
                choices = msgspec.convert(piece.model_dump()["choices"], list[Choice])
                yield [Chunk([Choice(choice.delta) for choice in choices])]
            ending = _ending(litellm, stream)
    except Exception as error:
        raise _as_failure(litellm, error, has_begun=stream is not None) from error
    if not ending and not any(chunk.choices and _says_more(chunk) for chunk in stream.chunks):
        raise ModelFailure(NOT_ITS_STREAM)
    yield ending


def _arguments(endpoint: ModelEndpoint, request: ModelRequest) -> dict[str, Any]:
    return {
        "model": "/".join(filter(None, [endpoint.provider, endpoint.model])),
        # It edits what it is given, and parts of these belong to the session's blocks.
        "messages": [deepcopy(dict(message)) for message in request.messages_for(endpoint)],
        "tools": msgspec.json.decode(request.tools) if request.tools else None,
        "api_base": endpoint.api_base or None,
        "api_key": key_for(endpoint),
        "api_version": endpoint.query.get("api-version") if endpoint.provider == "azure" else None,
        "extra_headers": dict(endpoint.headers) or None,
        "timeout": endpoint.total_seconds + 1,
        **parameters_for(endpoint, request),
        **SWITCHES,
    }


def key_for(endpoint: ModelEndpoint) -> str | None:
    """Given no key, LiteLLM would send the environment's to whatever address is set."""
    return endpoint.api_key or ("none" if endpoint.api_base else None)


def parameters_for(endpoint: ModelEndpoint, request: ModelRequest) -> dict[str, Any]:
    """In OpenAI's terms, for LiteLLM to put into the provider's."""
    extra = msgspec.json.decode(exact_json.encode(endpoint.body))
    translated = {key: extra.pop(key) for key in TRANSLATED if key in extra}
    return {
        "max_tokens": request.choice.max_tokens,
        "stream": True,
        "stream_options": {"include_usage": True},
        **({"extra_body": extra} if extra else {}),
        **request.options_for(endpoint),
        **translated,
    }


def cannot_make_request(error: BaseException) -> ModelFailure:
    return ModelFailure(f"LiteLLM could not make the request ({_gist(error)})", Fault.SETTINGS)


def broke_off(error: BaseException) -> ModelFailure:
    return ModelFailure(f"it broke off with an error ({_gist(error)})", Fault.PASSING)


def _gist(error: BaseException) -> str:
    return str(getattr(error, "message", None) or error).partition("\n")[0]


def _client_with(query: dict[str, str]) -> Any:
    from litellm.llms.custom_httpx.http_handler import AsyncHTTPHandler

    async def add_query(sending: Any) -> None:
        sending.url = sending.url.copy_merge_params(query)

    return AsyncHTTPHandler(event_hooks={"request": [add_query]}, follow_redirects=False)


def _says_more(chunk: Any) -> bool:
    delta = chunk.choices[0].delta
    return bool(delta.content or delta.tool_calls or delta.get("reasoning_content"))


def _ending(litellm: Any, stream: Any) -> list[Chunk]:
    """What the provider itself said of the answer's end and its tokens."""
    reason = stream.received_finish_reason or stream.received_finish_reasons.get(0)
    if not reason:
        return []
    handler = litellm.litellm_core_utils.streaming_handler
    reported = handler.calculate_total_usage(stream.chunks)
    usage = msgspec.convert(reported.model_dump(), Usage) if reported.prompt_tokens else None
    return [Chunk([Choice(finish_reason=handler.map_finish_reason(reason))], usage)]


def _causes(error: BaseException | None) -> Iterator[Any]:
    seen = set()
    while error and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = getattr(error, "original_exception", None) or error.__cause__ or error.__context__


def _as_failure(litellm: Any, error: Exception, *, has_begun: bool) -> ModelFailure:
    """LiteLLM gives its own errors a status too, so only a real response counts as one."""
    causes = list(_causes(error))
    for cause in causes:
        if any(kind.__name__ == "HTTPStatusError" for kind in type(cause).__mro__):
            response = cause.response
            wait = response.headers.get("retry-after")
            return ModelFailure.from_response(response.status_code, response.content, wait)
    for cause in causes:
        if isinstance(cause, aiohttp.ClientError | OSError):
            return ModelFailure(explain(cause), Fault.PASSING)
    if has_begun or isinstance(error, litellm.Timeout):
        return broke_off(causes[-1])
    return cannot_make_request(causes[-1])
