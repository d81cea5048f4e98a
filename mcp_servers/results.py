"""A tool's result as text for the model. No part of it vanishes unmentioned."""

import base64
import json
import re
from contextlib import suppress
from typing import Any

from mcp import types

from config.core import exact_json
from mcp_servers.result_data import JSON_BEGINS, STRUCTURE_FOLLOWS

_TEXT_TYPES = ("text/", "application/json", "application/xml")
_PERHAPS_ROUNDED = re.compile(r"(?=[0-9]*\.)[0-9.]{17}|[0-9]e\+?[0-9]")


def result_text(result: types.CallToolResult, raw_body: list[bytes], declined: list[str]) -> str:
    parts = [_part_text(part) for part in result.content]
    structure = result.structured_content
    if structure is not None and not _is_repeated_in(parts, structure):
        if any(map(JSON_BEGINS.search, parts)):
            parts.append(STRUCTURE_FOLLOWS)  # Or it would pass for one more item of a list.
        parts.append(_structure_text(structure, raw_body))
    if declined:
        parts.append(f"[{declined_note(declined)}]")
    return "\n".join(parts)


def readable_parts(raw_body: list[bytes]) -> types.CallToolResult:
    """The SDK refuses a whole result for one part that it does not know. Raises ValueError."""
    result = _raw_result(raw_body)
    if isinstance(parts := result.get("content"), list):
        result["content"] = [_part_or_note(part) for part in parts]
    return types.CallToolResult.model_validate(result)


def _part_or_note(part: Any) -> Any:
    try:
        return types.CallToolResult.model_validate({"content": [part]}).content[0]
    except ValueError:
        return types.TextContent(type="text", text="[Not shown: a part of an unknown kind]")


def questions_of(result: types.InputRequiredResult) -> list[str]:
    requests = (result.input_requests or {}).values()
    return [text for request in requests if (text := getattr(request.params, "message", ""))]


def declined_note(questions: list[str]) -> str:
    asked = "".join(f" “{question[:500]}”" for question in questions[:5])
    return (
        f"The server asked for input from the user{asked and ':'}{asked}. That was declined: "
        "a tool gets only the arguments of its call."
    )


def _is_repeated_in(parts: list[str], structure: Any) -> bool:
    """Most servers send a structure as text too. The Python SDK wraps plain values in `result`."""
    values = [_as_json(part) for part in parts]
    forms = (*values, *({"result": each} for each in (*values, *parts, values, parts)))
    return structure in forms


def _as_json(text: str) -> Any:
    try:
        return json.loads(text)  # With floats, as the SDK has read the structure.
    except (ValueError, RecursionError):
        return text


def _structure_text(structure: Any, raw_body: list[bytes]) -> str:
    if (exact := _exact_structure(raw_body)) is not None:
        return exact_json.dumps(exact)
    text = exact_json.dumps(structure)
    if _PERHAPS_ROUNDED.search(text):
        return f"{text}\n[Fractional numbers of more than 15 digits may have been rounded.]"
    return text


def _part_text(part: Any) -> str:
    if isinstance(part, types.TextContent):
        return part.text
    if isinstance(part, types.ResourceLink):
        return f"[Link: {part.name} <{part.uri}>]"
    if isinstance(part, types.EmbeddedResource):
        return _resource_text(part.resource)
    return f"[Not shown: {part.type} ({part.mime_type})]"


def _resource_text(resource: types.TextResourceContents | types.BlobResourceContents) -> str:
    if isinstance(resource, types.TextResourceContents):
        return f"[{resource.uri}]\n{resource.text}"
    if (resource.mime_type or "").startswith(_TEXT_TYPES):
        with suppress(ValueError):
            return f"[{resource.uri}]\n{base64.b64decode(resource.blob).decode()}"
    return f"[Not shown: {resource.uri} ({resource.mime_type})]"


def _exact_structure(raw_body: list[bytes]) -> Any:
    """The SDK reads numbers as floats, so they are read again from a Streamable HTTP answer."""
    return _raw_result(raw_body).get("structuredContent")


def _raw_result(raw_body: list[bytes]) -> dict[str, Any]:
    body = b"".join(raw_body)
    events = [line[5:] for line in body.splitlines() if line.startswith(b"data:")]
    for message in reversed(events or [body]):
        with suppress(ValueError, LookupError, TypeError):
            return dict(exact_json.loads(message)["result"])
    return {}
