"""Streams from an OpenAI-format endpoint. LiteLLM would cost more CPU than the rest of a turn."""

from collections.abc import AsyncGenerator
from typing import Any

from agents.llm.endpoint import ModelEndpoint
from agents.llm.event_stream import EventReader, decode_chunk
from agents.llm.http_stream import post_for_chunks
from agents.llm.providers import OPENAI_FORMAT
from agents.llm.wire import Chunk, ModelRequest
from config.core import exact_json


def stream_chunks(
    endpoint: ModelEndpoint, request: ModelRequest
) -> AsyncGenerator[list[Chunk], None]:
    url = f"{endpoint.api_base}/chat/completions"
    body = exact_json.encode(_body(endpoint, request))
    return post_for_chunks(url, endpoint.query, _headers(endpoint), body, EventReader(decode_chunk))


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
