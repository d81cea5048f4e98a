"""Sample results, which fill the preview's cards and tell which paths a card can show."""

import re
from collections.abc import Iterator
from itertools import count, islice
from typing import Any

from django.utils.text import capfirst
from django.utils.translation import gettext as _

from agents.admin.rules.schema import Kind, Shape
from agents.models import Agent
from agents.rules.fields import as_number
from config.accounts.caller import Caller
from config.core import exact_json
from sessions.designer.arguments import typed_json
from sessions.models import ToolCall

MAX_SAMPLE_LENGTH = 200_000
MAX_DEPTH = 5
MAX_PATHS = 100
MAX_MADE_UP_VALUES = 1000
ROWS_READ = 20

_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")


def read_sample(text: str) -> Any:
    """Raises ValueError, in words for the person who pasted it."""
    if len(text) > MAX_SAMPLE_LENGTH:
        raise ValueError(_("A sample can have up to %d characters.") % MAX_SAMPLE_LENGTH)
    return typed_json(text)


def own_playground_result(agent: Agent, tool: str, caller: Caller) -> str:
    """The latest that the tool really gave this person, if it will do as a sample."""
    calls = ToolCall.objects.filter(
        agent=agent,
        tool=tool,
        requester_id=caller.id,
        rehearsal=True,
        state=ToolCall.State.SUCCEEDED,
        review="",
    )
    text = calls.order_by("-created_at").values_list("result", flat=True).first() or ""
    try:
        read_sample(text)
    except ValueError:
        return ""
    return text


def made_up_result(output_schema: dict[str, Any] | None) -> str:
    if not output_schema:
        return ""
    shape = Shape(output_schema)
    if shape.names == ["result"]:  # The Python SDK's wrapper, which the result's text lacks.
        shape = shape.child("result")
    value = _made_up(shape, "", 1, 0, count())
    return exact_json.dumps(value, indent=2) if value and isinstance(value, dict | list) else ""


def _made_up(shape: Shape, name: str, row: int, depth: int, made: Iterator[int]) -> Any:
    if depth > MAX_DEPTH or next(made) > MAX_MADE_UP_VALUES:
        return None
    if choices := list(shape.choices.values()):
        return choices[(row - 1) % len(choices)]
    if shape.names:
        return {key: _made_up(shape.child(key), key, row, depth + 1, made) for key in shape.names}
    if shape.kind is Kind.LIST:
        return [_made_up(shape.item, name, each, depth + 1, made) for each in (1, 2, 3)]
    if shape.types == {"integer"}:
        return row * 2
    if shape.kind in (Kind.NUMBER, Kind.TEXT_OR_NUMBER):
        return exact_json.Number(f"{row * 120}.50")
    return f"{_label(name)} {row}".strip()


def places_in(sample: Any) -> list[dict[str, Any]]:
    """Each path of a sample, with what is there: rows, an object or a single value."""
    return [
        {
            "path": path,
            "holds": _holds(value),
            "columns": _columns(value),
            "example": _example(value),
        }
        for path, value in islice(_walk(sample), MAX_PATHS)
    ]


def _walk(value: Any, path: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    yield path, value
    if isinstance(value, dict) and depth < MAX_DEPTH:
        for key, inner in value.items():
            if key.strip() and "." not in key:  # A path cannot name the others.
                yield from _walk(inner, f"{path}.{key}" if path else key, depth + 1)


def _holds(value: Any) -> str:
    return "rows" if isinstance(value, list) else "object" if isinstance(value, dict) else "value"


def _example(value: Any) -> str:
    if value is None or _holds(value) != "value":
        return ""
    return value[:200] if isinstance(value, str) else exact_json.dumps(value)


def _columns(value: Any) -> list[dict[str, str]]:
    if _holds(value) == "value":
        return []
    seen: dict[str, list[Any]] = {}
    for row in value[:ROWS_READ] if isinstance(value, list) else [value]:
        for path, inner in islice(_walk(row), MAX_PATHS):
            if inner is not None and _holds(inner) == "value":
                seen.setdefault(path, []).append(inner)
    return [
        {"path": path, "label": _label(path) or _("Value"), "format": _format(values)}
        for path, values in islice(seen.items(), MAX_PATHS)
    ]


def _label(path: str) -> str:
    return capfirst(re.sub(r"[._]+|(?<=[a-z])(?=[A-Z])", " ", path).strip().lower()) or ""


def _format(values: list[Any]) -> str:
    """A guess. Digits that come as text with no decimal point are more often a code."""
    texts = [str(value) for value in values]
    if all(_DATE.match(text) for text in texts):
        return "date"
    if any(as_number(value) is None for value in values):
        return "text"
    if all(len(text.partition(".")[2]) == 2 for text in texts):
        return "money"
    return "text" if all(isinstance(v, str) and "." not in v for v in values) else "number"
