"""What a form needs to know about a part of a tool's JSON Schema."""

import re
from collections.abc import Iterable
from decimal import Decimal
from enum import Enum, auto
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from agents.admin.rules.numbers import read_number
from agents.rules.fields import EACH, steps_of
from agents.rules.schemas import schema_fields, type_names, variants_of
from config.core.text import yes_or_no

_LOOKS_LIKE_AN_AMOUNT = re.compile(r"-?(?!0[0-9])[0-9][0-9.,]*")


class Kind(Enum):
    TEXT = auto()
    NUMBER = auto()
    YES_NO = auto()
    TEXT_OR_NUMBER = auto()
    GROUP = auto()
    LIST = auto()
    UNKNOWN = auto()


_KINDS = {
    "string": Kind.TEXT,
    "number": Kind.NUMBER,
    "integer": Kind.NUMBER,
    "boolean": Kind.YES_NO,
    "object": Kind.GROUP,
    "array": Kind.LIST,
}


class Shape:
    """One place in a schema, with its references and alternatives followed."""

    def __init__(self, root: dict[str, Any], nodes: Iterable[Any] | None = None) -> None:
        self._root = root
        seen: set[int] = set()
        starts = [root] if nodes is None else nodes
        self._variants = [each for node in starts for each in variants_of(node, root, seen)]
        self.types = {name for variant in self._variants for name in type_names(variant)}

    def _stated(self, keyword: str, expected: type) -> list[Any]:
        return [v[keyword] for v in self._variants if isinstance(v.get(keyword), expected)]

    @property
    def kind(self) -> Kind:
        kinds = {_KINDS.get(name, Kind.UNKNOWN) for name in self.types}
        if kinds == {Kind.TEXT, Kind.NUMBER}:
            return Kind.TEXT_OR_NUMBER
        return kinds.pop() if len(kinds) == 1 else Kind.UNKNOWN

    @property
    def description(self) -> str:
        return next(iter(self._stated("description", str)), "")

    @property
    def names(self) -> list[str]:
        return list({name: None for each in self._stated("properties", dict) for name in each})

    @property
    def has_fixed_fields(self) -> bool:
        """Whether one set of named fields describes it."""
        is_open = any(variant.get("additionalProperties") for variant in self._variants)
        return len(self._stated("properties", dict)) == 1 and not is_open

    def requires(self, name: str) -> bool:
        return any(name in names for names in self._stated("required", list))

    def child(self, name: str) -> "Shape":
        return Shape(self._root, [each.get(name) for each in self._stated("properties", dict)])

    @property
    def item(self) -> "Shape":
        return Shape(self._root, self._stated("items", dict))

    def at(self, path: str) -> "Shape":
        shape = self
        for step in steps_of(path):
            shape = shape.item if step == EACH else shape.child(step)
        return shape

    @property
    def choices(self) -> dict[str, Any]:
        """The only values that it takes, by their text. Empty if it takes others too."""
        if self.kind is Kind.YES_NO:
            return {"true": True, "false": False}
        fixed = [v for v in self._variants if "enum" in v or "const" in v]
        if any(type_names(v) and v not in fixed and "oneOf" not in v for v in self._variants):
            return {}
        values = [value for each in self._stated("enum", list) for value in each]
        values += [variant["const"] for variant in fixed if "const" in variant]
        return {as_text(v): v for v in values if isinstance(v, str | int | Decimal) and v != ""}

    @property
    def can_hold_an_amount(self) -> bool:
        """Money often travels as text."""
        is_free = self.kind in (Kind.TEXT, Kind.TEXT_OR_NUMBER, Kind.UNKNOWN) and not self.choices
        return is_free or self.kind is Kind.NUMBER

    def read(self, text: str) -> Any:
        """The value that this text stands for here. An identifier keeps its leading zeros."""
        if choices := self.choices:
            if text not in choices:
                parts = {"text": text, "choices": ", ".join(list(choices)[:20])}
                raise ValidationError(_("“%(text)s” is not one of: %(choices)s.") % parts)
            return choices[text]
        if self.kind is Kind.NUMBER:
            number = read_number(text)
            if self.types == {"integer"} and number != int(number):
                raise ValidationError(_("“%s” is not a whole number.") % text)
            return number
        if self.kind is not Kind.TEXT and _LOOKS_LIKE_AN_AMOUNT.fullmatch(text):
            return read_number(text)
        return text


def as_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def choice_label(value: object) -> str:
    if isinstance(value, bool):
        return yes_or_no(value)
    return str(value)


def single_values(schema: dict[str, Any]) -> dict[str, Shape]:
    """The fields that a rule or a cap can name, without the groups and lists around them."""
    root = Shape(schema)
    shapes = {path: root.at(path) for path in schema_fields(schema)}
    return {p: shape for p, shape in shapes.items() if shape.kind not in (Kind.GROUP, Kind.LIST)}


def path_label(path: str) -> str:
    words = " → ".join(step for step in steps_of(path) if step != EACH)
    return _("%s (in a list)") % words if EACH in path else words
