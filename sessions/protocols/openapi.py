"""Adds the consumers to the OpenAPI schema, which otherwise sees only Django's views."""

from functools import partial
from typing import Any

import pydantic

from config.core.api_schema import component_name, schema_of
from sessions.engine.overrides import HEADERS
from sessions.protocols.a2a.shapes import JsonRpcRequest, JsonRpcResponse
from sessions.protocols.agui_input import RunAgentInput
from sessions.protocols.openai.request import ChatCompletionRequest
from sessions.protocols.openai.shapes import ChatCompletion, OpenAiError, OpenAiModels
from sessions.protocols.shapes import RunInput

_SHAPES: list[type[pydantic.BaseModel]] = [
    *(RunInput, RunAgentInput, JsonRpcRequest, JsonRpcResponse),
    *(ChatCompletionRequest, ChatCompletion, OpenAiModels, OpenAiError),
]
_EVENT = {"type": "object", "properties": {"data": {"type": "string"}, "id": {"type": "string"}}}
_EVENTS = {"text/event-stream": {"schema": _EVENT}}


def _json(name: str) -> dict[str, Any]:
    return {"application/json": {"schema": {"$ref": f"#/components/schemas/{name}"}}}


def _parameter(name: str, place: str, **schema: Any) -> dict[str, Any]:
    schema = {"type": "string", **schema}
    return {"name": name, "in": place, "required": place == "path", "schema": schema}


_IDEMPOTENCY_KEY = _parameter("Idempotency-Key", "header", maxLength=200)


def _operation(
    name: str,
    description: str,
    *,
    parameters: list[dict[str, Any]],
    answer: dict[str, Any],
    body: type[pydantic.BaseModel] | None = None,
    error: str = "Error",
) -> dict[str, Any]:
    refusals = (400, 401, 403, 404, *((409, 413, 429) if body else ()), 503)
    responses = {str(status): {"description": "", "content": _json(error)} for status in refusals}
    operation = {
        "operationId": name,
        "description": description,
        "security": [{"bearer": []}],
        "parameters": parameters,
        "responses": {"200": {"description": "", "content": answer}, **responses},
    }
    if body:
        operation["requestBody"] = {"required": True, "content": _json(component_name(body))}
    return operation


def add_stream_operations(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    schemas = result["components"]["schemas"]
    for shape in _SHAPES:
        schema, parts = schema_of(shape, "validation")
        schemas |= {**parts, component_name(shape): schema}
    slug = _parameter("slug", "path")
    overrides = [_parameter(name, "header") for name in HEADERS]
    start = _operation(
        "start_run",
        "Send a message. A run that fails is still answered with 200: read `status`.",
        parameters=[slug, _IDEMPOTENCY_KEY, *overrides],
        body=RunInput,
        answer=_json("RunObject"),
    )
    agui = _operation(
        "agui",
        "AG-UI. `threadId` is the session's key, and an interrupt's id is the approval's.",
        parameters=[slug, *overrides],
        body=RunAgentInput,
        answer=_EVENTS,
    )
    events = _operation(
        "follow_run",
        "The run as AG-UI events, from its start or from `Last-Event-ID`, until it ends or waits.",
        parameters=[
            _parameter("run_id", "path", format="uuid"),
            _parameter("Last-Event-ID", "header"),
        ],
        answer=_EVENTS,
    )
    result["paths"] = {
        "/api/v1/agents/{slug}/runs": {"post": start},
        "/api/v1/agents/{slug}/agui": {"post": agui},
        "/api/v1/runs/{run_id}/events": {"get": events},
        **_a2a_paths(slug, overrides),
        **_openai_paths(overrides),
        **result["paths"],
    }
    return result


def _a2a_paths(slug: dict[str, Any], overrides: list[dict[str, Any]]) -> dict[str, Any]:
    call = _operation(
        "a2a",
        "A2A over JSON-RPC. A task is a run, and a context is a session.",
        parameters=[slug, _parameter("A2A-Version", "header", example="1.0"), *overrides],
        body=JsonRpcRequest,
        answer=_json("JsonRpcResponse") | _EVENTS,
        error="JsonRpcResponse",
    )
    # What is no slug at all is refused before it reaches JSON-RPC.
    either = [_json(name)["application/json"]["schema"] for name in ("JsonRpcResponse", "Error")]
    call["responses"]["404"]["content"] = {"application/json": {"schema": {"anyOf": either}}}
    card = _operation(
        "a2a_card",
        "The agent's A2A card.",
        parameters=[slug],
        answer={"application/json": {"schema": {"type": "object"}}},
    )
    return {
        "/api/v1/agents/{slug}/a2a": {"post": call},
        "/api/v1/agents/{slug}/a2a/.well-known/agent-card.json": {"get": card},
    }


def _openai_paths(overrides: list[dict[str, Any]]) -> dict[str, Any]:
    operation = partial(_operation, error="OpenAiError")
    complete = operation(
        "chat_completion",
        "OpenAI's chat completion, in a new session. `model` is an agent's slug.",
        parameters=[_IDEMPOTENCY_KEY, *overrides],
        body=ChatCompletionRequest,
        answer=_json("ChatCompletion") | _EVENTS,
    )
    complete["responses"]["502"] = {"description": "", "content": _json("OpenAiError")}
    models = operation(
        "list_openai_models",
        "The agents that are open to you.",
        parameters=[],
        answer=_json("OpenAiModels"),
    )
    model = operation(
        "get_openai_model",
        "One of them.",
        parameters=[_parameter("model", "path")],
        answer=_json("OpenAiModel"),
    )
    return {
        "/api/v1/openai/chat/completions": {"post": complete},
        "/api/v1/openai/models": {"get": models},
        "/api/v1/openai/models/{model}": {"get": model},
    }
