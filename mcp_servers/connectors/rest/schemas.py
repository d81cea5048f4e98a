"""OpenAPI's schemas as JSON Schema 2020-12. Only what describes a request is kept."""

import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from typing import Any
from urllib.parse import unquote

from django.utils.translation import gettext as _

from config.core import exact_json
from config.core.errors import Invalid
from config.core.text import cut_short

MAX_DESCRIPTION_LENGTH = 1000
MAX_REFERENCES_IN_A_ROW = 50

_TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_COUNTS = ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")


def _is_pattern(value: Any) -> bool:
    """One in a dialect that we cannot run is left for the API to enforce."""
    try:
        return isinstance(value, str) and bool(re.compile(value))
    except (re.error, OverflowError):
        return False


_KEPT_IF: dict[str, Callable[[Any], bool]] = {
    **dict.fromkeys(("const", "default"), lambda value: not isinstance(value, dict | list)),
    "uniqueItems": lambda value: isinstance(value, bool),
    "format": lambda value: isinstance(value, str),
    "pattern": _is_pattern,
}


def mapping(value: Any) -> dict[str, Any]:
    if value is not None and not isinstance(value, dict):
        raise _malformed(value)
    return value or {}


def listed(value: Any) -> list[Any]:
    if value is not None and not isinstance(value, list):
        raise _malformed(value)
    return value or []


def _malformed(value: Any) -> Invalid:
    return Invalid(_("OpenAPI does not allow %s where it stands.") % exact_json.dumps(value)[:60])


def prose(value: Any) -> str:
    return cut_short(value.strip(), MAX_DESCRIPTION_LENGTH) if isinstance(value, str) else ""


def required_in(schema: dict[str, Any]) -> list[str]:
    names = schema.get("required")
    return [name for name in names if isinstance(name, str)] if isinstance(names, list) else []


class Schemas:
    """Of one file. A reference stays one, into the tool's own `$defs`, so cycles are harmless."""

    def __init__(self, document: dict[str, Any]) -> None:
        self._document = document
        self._converted: dict[str, tuple[dict[str, Any], set[str]]] = {}

    def resolved(self, node: Any) -> dict[str, Any]:
        """What it refers to, with whatever it says beside the reference."""
        node = mapping({} if node is True else node)
        seen: set[str] = set()
        while "$ref" in node:
            reference = str(node["$ref"])
            if reference in seen or len(seen) > MAX_REFERENCES_IN_A_ROW:
                raise Invalid(_("The reference %s leads back to itself.") % reference[:200])
            seen.add(reference)
            node = self._target(reference) | {k: v for k, v in node.items() if k != "$ref"}
        return node

    def _target(self, reference: str) -> dict[str, Any]:
        if not reference.startswith("#/"):
            message = _("It refers to %s, outside this file. Bundle the files into one.")
            raise Invalid(message % reference[:200])
        target: Any = self._document
        for part in unquote(reference).split("/")[1:]:
            if isinstance(target, list):
                target = {str(index): item for index, item in enumerate(target)}
            key = part.replace("~1", "/").replace("~0", "~")
            if not isinstance(target, dict) or key not in target:
                raise Invalid(_("The reference %s leads nowhere.") % reference[:200])
            target = target[key]
        return mapping({} if target is True else target)

    def fields(self, node: Any) -> tuple[dict[str, list[Any]], set[str]]:
        """An object's properties, with each schema that `allOf` gives one, and those required."""
        properties: dict[str, list[Any]] = {}
        required: set[str] = set()
        parts, seen = [node], set()
        for part in parts:
            if id(part) in seen:
                continue
            seen.add(id(part))
            schema = self.resolved(part)
            for name, field in mapping(schema.get("properties")).items():
                properties.setdefault(name, []).append(field)
            required.update(required_in(schema))
            parts += listed(schema.get("allOf"))
        sent = {name: f for name, f in properties.items() if not any(map(self._is_read_only, f))}
        return sent, required

    def has_alternatives(self, node: Any) -> bool:
        """Whether it has fields that only some of its forms have."""
        schema = self.resolved(node)
        parts = [schema, *map(self.resolved, listed(schema.get("allOf")))]
        options = [o for part in parts for key in ("oneOf", "anyOf") for o in listed(part.get(key))]
        own = self.fields(node)[0].keys()
        return any(self.fields(option)[0].keys() - own for option in options)

    def _is_read_only(self, node: Any) -> bool:
        return node is False or self.resolved(node).get("readOnly") is True

    def convert(self, node: Any, references: set[str]) -> dict[str, Any]:
        """What it refers to is added to `references`."""
        if isinstance(node, bool):
            return {} if node else {"not": {}}
        node = mapping(node)
        schema = _plain_keywords(node)
        if "$ref" in node:
            self.resolved(node)
            references.add(str(node["$ref"]))
            schema["$ref"] = f"#/$defs/{_name_of(str(node['$ref']))}"
        properties = mapping(node.get("properties"))
        unsent = {name for name, field in properties.items() if self._is_read_only(field)}
        if properties:
            schema["properties"] = {
                name: self.convert(field, references)
                for name, field in properties.items()
                if name not in unsent
            }
        if required := [name for name in dict.fromkeys(required_in(node)) if name not in unsent]:
            schema["required"] = required
        if node.get("additionalProperties") is False:
            schema["additionalProperties"] = False
        for key in ("items", "additionalProperties"):
            if isinstance(node.get(key), dict):
                schema[key] = self.convert(node[key], references)
        # Files often tell the forms of a `oneOf` apart by a discriminator, so several may fit.
        for key, kept_as in (("allOf", "allOf"), ("oneOf", "anyOf"), ("anyOf", "anyOf")):
            if options := listed(node.get(key)):
                schema[kept_as] = [self.convert(option, references) for option in options]
        is_nullable = node.get("nullable") is True or node.get("x-nullable") is True
        return _or_null(schema) if is_nullable else schema

    def shared(self, references: set[str]) -> dict[str, Any]:
        """The `$defs` that these references need."""
        found: dict[str, Any] = {}
        waiting = list(references)
        while waiting:
            reference = waiting.pop()
            if (name := _name_of(reference)) in found:
                continue
            if reference not in self._converted:
                further: set[str] = set()
                self._converted[reference] = self.convert(self._target(reference), further), further
            found[name], further = self._converted[reference]
            waiting += further
        return dict(sorted(found.items()))


def _name_of(reference: str) -> str:
    if plain := re.fullmatch(r"#/(?:components/schemas|definitions)/([\w.-]+)", reference, re.A):
        return plain[1]
    return hashlib.sha256(reference.encode()).hexdigest()[:16]


def _plain_keywords(node: dict[str, Any]) -> dict[str, Any]:
    schema: dict[str, Any] = {}
    if types := _types(node.get("type")):
        schema["type"] = types[0] if len(types) == 1 else types
    if description := prose(node.get("description")):
        schema["description"] = description
    schema |= {
        key: value for key, value in node.items() if key in _KEPT_IF and _KEPT_IF[key](value)
    }
    for key in (*_BOUNDS, *_COUNTS):
        if node.get(key) is not None and not isinstance(node[key], bool):
            schema[key] = _limit(key, node[key])
    for bound, flag in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if node.get(flag) is True and bound in schema:
            schema[flag] = schema.pop(bound)
    if choices := listed(node.get("enum")):
        # YAML reads an unquoted account code as a number, which no text would equal.
        as_text = types == ["string"]
        schema["enum"] = [
            exact_json.dumps(c) if as_text and isinstance(c, int | Decimal) else c for c in choices
        ]
    return schema


def _types(stated: Any) -> list[str]:
    if stated is None:
        return []
    names = stated if isinstance(stated, list) else [stated]
    names = ["null" if name is None else str(name).strip().lower() for name in names]
    if unknown := set(names) - set(_TYPES):
        raise Invalid(_("“%s” is not a type that OpenAPI has.") % min(unknown)[:60])
    return [name for name in _TYPES if name in names]


def _limit(key: str, value: Any) -> int | Decimal:
    """One that cannot be read is refused: dropping it would let more through."""
    with suppress(ValueError):
        number = exact_json.loads(value) if isinstance(value, str) else value
        if type(number) is int or isinstance(number, Decimal):
            if key in _BOUNDS and (key != "multipleOf" or number > 0):
                return number
            if key in _COUNTS and number == int(number) >= 0:
                return int(number)
    raise Invalid(_("Its %(key)s cannot be %(value).60s.") % {"key": key, "value": value})


def _or_null(schema: dict[str, Any]) -> dict[str, Any]:
    if schema.keys() & {"$ref", "allOf", "anyOf"}:
        return {"anyOf": [schema, {"type": "null"}]}
    if isinstance(schema.get("type"), str) and schema["type"] != "null":
        schema["type"] = [schema["type"], "null"]
    if None not in schema.get("enum", [None]):
        schema["enum"] = [*schema["enum"], None]
    return schema
