"""Adds the consumers to the OpenAPI schema, which otherwise sees only Django's views."""

from typing import Any

import pydantic

from sessions.engine.overrides import HEADERS
from sessions.protocols.agui_input import RunAgentInput
from sessions.protocols.shapes import RunInput

_EVENTS = {"text/event-stream": {"schema": {"type": "string"}}}


def _json(name: str) -> dict[str, Any]:
    return {"application/json": {"schema": {"$ref": f"#/components/schemas/{name}"}}}


def _parameter(name: str, place: str, **schema: Any) -> dict[str, Any]:
    schema = {"type": "string", **schema}
    return {"name": name, "in": place, "required": place == "path", "schema": schema}


def _operation(
    name: str,
    description: str,
    *,
    tag: str,
    parameters: list[dict[str, Any]],
    answer: dict[str, Any],
    body: type[pydantic.BaseModel] | None = None,
) -> dict[str, Any]:
    refusals = (400, 401, 404, 403, 409, 413) if body else (400, 401, 404)
    responses = {str(status): {"description": "", "content": _json("Error")} for status in refusals}
    operation = {
        "operationId": name,
        "description": description,
        "tags": [tag],
        "security": [{"bearer": []}],
        "parameters": parameters,
        "responses": {"200": {"description": "", "content": answer}, **responses},
    }
    if body:
        operation["requestBody"] = {"required": True, "content": _json(body.__name__)}
    return operation


def add_stream_operations(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    schemas = result["components"]["schemas"]
    for shape in (RunInput, RunAgentInput):
        schema = shape.model_json_schema(ref_template="#/components/schemas/{model}")
        schemas |= {**schema.pop("$defs", {}), shape.__name__: schema}
    slug = _parameter("slug", "path")
    overrides = [_parameter(name, "header") for name in HEADERS]
    start = _operation(
        "start_run",
        "Send a message. A run that fails is still answered with 200: read `status`.",
        tag="agents",
        parameters=[slug, _parameter("Idempotency-Key", "header", maxLength=200), *overrides],
        body=RunInput,
        answer=_json("RunObject"),
    )
    agui = _operation(
        "agui",
        "AG-UI. `threadId` is the session's key, and an interrupt's id is the approval's.",
        tag="agents",
        parameters=[slug, *overrides],
        body=RunAgentInput,
        answer=_EVENTS,
    )
    events = _operation(
        "follow_run",
        "The run as AG-UI events, from its start or from `Last-Event-ID`, until it ends or waits.",
        tag="runs",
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
        **result["paths"],
    }
    return result
