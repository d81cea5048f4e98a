"""A button's arguments in the browser. They stay text there: JavaScript would round a number."""

from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from agents.admin.rules.schema import Kind, Shape, as_text, choice_label
from agents.arguments import MAX_ARGUMENT_DEPTH
from config.core import exact_json
from config.core.shapes import Frozen

_NESTED = (Kind.GROUP, Kind.LIST)


class Entered(Frozen):
    typed: str
    stored: str | None = None
    """Its JSON, until someone types over it. Reading `typed` again might give another type."""


def inputs_of(schema: dict[str, Any]) -> list[dict[str, Any]]:
    """What the browser needs to draw an input for each argument."""
    root = Shape(schema)
    shapes = {name: root.child(name) for name in root.names}
    return [
        {
            "name": name,
            "help": shape.description[:300],
            "required": root.requires(name),
            "choices": [(text, choice_label(value)) for text, value in shape.choices.items()],
            "is_number": shape.kind is Kind.NUMBER,
            "is_nested": shape.kind in _NESTED,
        }
        for name, shape in shapes.items()
    ]


def as_entered(value: Any) -> dict[str, str]:
    stored = exact_json.dumps(value)
    is_plain = value is not None and not isinstance(value, dict | list)
    return {"typed": as_text(value) if is_plain else stored, "stored": stored}


def value_of(entered: Entered, shape: Shape) -> Any:
    """Raises ValueError, in words for the person who typed it."""
    if entered.stored is not None:
        return _read_json(entered.stored)
    if shape.kind in _NESTED:
        return _read_json(entered.typed)
    try:
        return shape.read(entered.typed)
    except ValidationError as error:
        raise ValueError(error.messages[0]) from None


def typed_json(text: str) -> Any:
    """Raises ValueError, in words for the person who typed it."""
    try:
        return exact_json.loads(text)
    except ValueError as error:
        raise ValueError(_("Not valid JSON (%s).") % error) from None


def _read_json(text: str) -> Any:
    value = typed_json(text)
    if exact_json.depth(value) >= MAX_ARGUMENT_DEPTH:
        raise ValueError(_("It is nested too deeply."))
    return value
