"""A tool's schema in a form that providers accept. Arguments are checked against the original."""

import math
from contextlib import suppress
from typing import Any

from agents.rules.schemas import referenced
from config.core import exact_json
from mcp_servers.models import OPERATION

MAX_NODES = 20_000
CONNECTOR_BYTES = 40_000
CONNECTOR_DEPTH = 8

_DROPPED = {"$schema", "$id", "$comment", "$defs", "definitions", "$ref", "x-mcp-header"}
_COMBINERS = ("allOf", "anyOf", "oneOf")
_REFUSED_AT_THE_TOP = {*_COMBINERS, "enum", "const", "not", "if", "then", "else"}
_HOLDS_SCHEMAS = {*_COMBINERS, "items", "prefixItems", "contains", "not", "if", "then", "else"}
_HOLDS_SCHEMAS |= {"additionalProperties", "propertyNames", "unevaluatedProperties"}
_NAMES_SCHEMAS = {"properties", "patternProperties", "dependentSchemas"}


class _TooLarge(Exception):
    pass


def provider_schema(schema: dict[str, Any]) -> dict[str, Any]:
    """References are written out, and the top is a plain object with properties."""
    write_out = _within_budget if OPERATION in schema else _written_out
    schema = {key: value for key, value in schema.items() if key != OPERATION}
    try:
        plain = write_out(schema)
    except (_TooLarge, RecursionError):
        return {"type": "object", "properties": {}, **schema}  # Most providers can follow them.
    top = {key: value for key, value in plain.items() if key not in _REFUSED_AT_THE_TOP}
    top |= {"type": "object", "properties": dict(plain.get("properties") or {})}
    for combiner in _COMBINERS:
        for part in filter(lambda part: isinstance(part, dict), plain.get(combiner) or ()):
            _add_part(top, part, always_applies=combiner == "allOf")
    for name in top.get("required", ()):
        top["properties"].setdefault(name, {})
    return top


def _written_out(schema: dict[str, Any], depth: float = math.inf) -> dict[str, Any]:
    return _Inliner(schema, depth).write_out(schema, (id(schema),))


def _within_budget(schema: dict[str, Any]) -> dict[str, Any]:
    """An API's objects all refer to each other, and written out in full they fill megabytes."""
    plain = _written_out(schema, 1)
    with suppress(_TooLarge):
        for depth in range(2, CONNECTOR_DEPTH + 1):
            deeper = _written_out(schema, depth)
            if deeper == plain or len(exact_json.encode(deeper)) > CONNECTOR_BYTES:
                break
            plain = deeper
    return plain


def _add_part(top: dict[str, Any], part: dict[str, Any], *, always_applies: bool) -> None:
    for name, field in (part.get("properties") or {}).items():
        earlier = top["properties"].get(name, field)
        both = {"allOf" if always_applies else "anyOf": [earlier, field]}
        top["properties"][name] = field if earlier == field else both
    if always_applies and part.get("required"):
        top["required"] = list(dict.fromkeys([*top.get("required", ()), *part["required"]]))


class _Inliner:
    def __init__(self, root: dict[str, Any], depth: float) -> None:
        self._root = root
        self._depth = depth
        """How many references deep it goes."""
        self._nodes = 0

    def write_out(self, node: Any, within: tuple[int, ...]) -> Any:
        if isinstance(node, list):
            return [self.write_out(item, within) for item in node]
        if not isinstance(node, dict):
            return node
        self._nodes += 1
        if self._nodes > MAX_NODES:
            raise _TooLarge
        plain = self._target_of(node, within)
        for key, value in node.items():
            if key in _NAMES_SCHEMAS and isinstance(value, dict):
                named = {
                    n: self.write_out({} if s is True else s, within) for n, s in value.items()
                }
                plain[key] = {**plain.get(key, {}), **named}
            elif key in _HOLDS_SCHEMAS:
                plain[key] = self.write_out(value, within)
            elif key not in _DROPPED:
                plain[key] = value
        if plain.get("type") == "array" and plain.get("items", True) is True:
            plain["items"] = {}
        return plain

    def _target_of(self, node: dict[str, Any], within: tuple[int, ...]) -> dict[str, Any]:
        target = referenced(node, self._root)
        if not isinstance(target, dict):
            return {}
        if id(target) in within or (len(within) > self._depth and _has_parts(target)):
            name = node["$ref"].rpartition("/")[2].strip("#") or "the arguments"
            return {"type": target.get("type", "object"), "description": f"Shaped like {name}."}
        return self.write_out(target, (*within, id(target)))


def _has_parts(schema: dict[str, Any]) -> bool:
    return not schema.keys().isdisjoint({"$ref", *_HOLDS_SCHEMAS, *_NAMES_SCHEMAS})
