"""A tool's result as text for the model. No part of it vanishes unmentioned."""

import base64
from contextlib import suppress
from typing import Any

from mcp import types

from config.core import exact_json

_TEXT_TYPES = ("text/", "application/json", "application/xml")


def result_text(result: types.CallToolResult, raw_body: list[bytes]) -> str:
    parts = [_part_text(part) for part in result.content]
    has_text = any(isinstance(part, types.TextContent) for part in result.content)
    if result.structured_content is not None and not has_text:
        parts.append(exact_json.dumps(_exact_structure(raw_body) or result.structured_content))
    return "\n".join(parts)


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
    """The SDK reads numbers as floats, so they are read again from the bytes that came."""
    body = b"".join(raw_body)
    events = [line[5:] for line in body.splitlines() if line.startswith(b"data:")]
    for message in reversed(events or [body]):
        with suppress(ValueError, LookupError, TypeError):
            return exact_json.loads(message)["result"]["structuredContent"]
    return None
