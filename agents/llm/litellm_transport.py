"""Streams from every provider that does not speak OpenAI's format."""

import asyncio
import importlib
import os
from collections.abc import AsyncGenerator
from functools import cache
from typing import Any

import msgspec

from agents.llm.endpoint import ModelEndpoint
from agents.llm.wire import Chunk, ModelFailure, ModelRequest


@cache
def load_litellm() -> Any:
    """It takes seconds and 200 MB, so only on first use. Set up to download nothing."""
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True")
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
    litellm: Any = importlib.import_module("litellm")
    litellm.disable_hf_tokenizer_download = True
    litellm.suppress_debug_info = True
    return litellm


async def stream_chunks(
    endpoint: ModelEndpoint, request: ModelRequest
) -> AsyncGenerator[list[Chunk], None]:
    litellm = await asyncio.to_thread(load_litellm)
    try:
        stream = await litellm.acompletion(
            model="/".join(filter(None, [endpoint.provider, endpoint.model])),
            messages=request.messages,
            tools=msgspec.json.decode(request.tools) if request.tools else None,
            max_tokens=request.choice.max_tokens,
            stream=True,
            stream_options={"include_usage": True},
            api_base=endpoint.api_base or None,
            # Given no key, LiteLLM would send the environment's to whatever address is set.
            api_key=endpoint.api_key or ("none" if endpoint.api_base else None),
            timeout=endpoint.timeout_seconds,
            max_retries=0,
            drop_params=True,
            **request.sampling(),
        )
        try:
            async for chunk in stream:
                yield [msgspec.convert(chunk.model_dump(), Chunk)]
        finally:
            await stream.aclose()
    except Exception as error:
        raise _as_failure(litellm, error) from error


def _as_failure(litellm: Any, error: Exception) -> ModelFailure:
    if isinstance(error, litellm.Timeout):
        return ModelFailure("it did not answer in time")
    detail = str(error).partition("\n")[0]
    status = getattr(error, "status_code", None)
    if isinstance(error, litellm.APIConnectionError) or not isinstance(status, int):
        return ModelFailure(detail, passing=True)
    headers = getattr(error, "litellm_response_headers", None) or {}
    return ModelFailure.from_status(status, detail, headers.get("retry-after"))
