"""Paths into a call's arguments: `amount`, `payee.country`, `lines[].amount`."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal
from functools import lru_cache, reduce
from typing import Any
from urllib.parse import unquote

EACH = "[]"
MISSING: Any = object()
MAX_FIELD_DEPTH = 8
MAX_FIELDS = 2000

_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,100}(\.[0-9]{1,100})?")
_NO_ROUNDING = Context(prec=MAX_PREC, Emax=MAX_EMAX, Emin=MIN_EMIN)


@lru_cache(maxsize=4096)
def steps_of(path: str) -> tuple[str, ...]:
    return tuple(step for step in path.replace(EACH, f".{EACH}").split(".") if step)


def values_at(arguments: object, path: str) -> list[Any]:
    """One value, or one for each list item on the way. MISSING where the path leads nowhere."""
    values = [arguments]
    for step in steps_of(path):
        if step == EACH:
            values = [item for v in values for item in (v if isinstance(v, list) else [MISSING])]
        else:
            values = [v.get(step, MISSING) if isinstance(v, dict) else MISSING for v in values]
    return values


def as_number(value: object) -> Decimal | None:
    """Money often travels as text, so "12.50" counts. "12,50" and "1e3" do not."""
    if isinstance(value, str):
        return Decimal(value) if _PLAIN_NUMBER.fullmatch(value) else None
    if isinstance(value, bool) or not isinstance(value, int | Decimal):
        return None
    return Decimal(value) if Decimal(value).is_finite() else None


def exact_sum(numbers: list[Decimal]) -> Decimal:
    return reduce(_NO_ROUNDING.add, numbers, Decimal(0))


@dataclass(frozen=True, slots=True)
class SchemaField:
    path: str
    types: frozenset[str]
    """JSON Schema type names. Empty if the schema does not say."""
    formats: frozenset[str] = frozenset()


def schema_fields(schema: dict[str, Any]) -> dict[str, SchemaField]:
    """Every field that a rule can name, shallowest first."""
    found: dict[str, SchemaField] = {}
    level: list[tuple[str, Any]] = [("", schema)]
    for _ in range(MAX_FIELD_DEPTH + 1):
        deeper: list[tuple[str, Any]] = []
        for path, node in level[:MAX_FIELDS]:
            variants = list(_variants(node, schema, set()))
            types = frozenset(name for variant in variants for name in _type_names(variant))
            if path and len(found) < MAX_FIELDS:
                earlier = found.get(path, SchemaField(path, frozenset()))
                formats = {v["format"] for v in variants if isinstance(v.get("format"), str)}
                found[path] = SchemaField(path, types | earlier.types, earlier.formats | formats)
            deeper += [child for variant in variants for child in _children(path, variant)]
        level = deeper
    return found


def argument_names(schema: dict[str, Any]) -> list[str]:
    """Of the top level only, those with a dot in them too."""
    stated = (variant.get("properties") for variant in _variants(schema, schema, set()))
    return list(dict.fromkeys(name for each in stated if isinstance(each, dict) for name in each))


def _children(path: str, node: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    if isinstance(properties := node.get("properties"), dict):
        for name, child in properties.items():
            if steps_of(name) == (name,):  # A path cannot name a key with a dot in it.
                yield f"{path}.{name}" if path else name, child
    if path and "array" in _type_names(node):
        yield path + EACH, node.get("items")


def _type_names(node: dict[str, Any]) -> list[str]:
    stated = node.get("type")
    names = stated if isinstance(stated, list) else [stated]
    return [name for name in names if isinstance(name, str) and name != "null"]


def _variants(node: Any, root: dict[str, Any], seen: set[int]) -> Iterator[dict[str, Any]]:
    """The node, and all that it refers to or combines."""
    if not isinstance(node, dict) or id(node) in seen:
        return
    seen.add(id(node))
    yield node
    yield from _variants(referenced(node, root), root, seen)
    for keyword in ("allOf", "anyOf", "oneOf"):
        if isinstance(options := node.get(keyword), list):
            for option in options:
                yield from _variants(option, root, seen)


def referenced(node: dict[str, Any], root: dict[str, Any]) -> Any:
    """What the node's `$ref` points to within its own schema, if anything."""
    reference = node.get("$ref")
    if not (isinstance(reference, str) and reference.partition("/")[0] == "#"):
        return None
    target: Any = root
    for part in unquote(reference).split("/")[1:]:
        if isinstance(target, list):
            target = {str(index): item for index, item in enumerate(target)}
        key = part.replace("~1", "/").replace("~0", "~")
        target = target.get(key) if isinstance(target, dict) else None
    return target


def changed_fields(old: dict[str, Any], new: dict[str, Any], paths: Iterable[str]) -> list[str]:
    """Those that are defined otherwise. A description counts: it may now say "in cents"."""
    return [path for path in sorted(paths) if _definition(old, path) != _definition(new, path)]


def _definition(schema: dict[str, Any], path: str) -> list[dict[str, Any]]:
    nodes = [("", schema)]
    for depth in range(1, len(steps_of(path)) + 1):
        nodes = [
            child
            for at, node in nodes[:MAX_FIELDS]
            for variant in _variants(node, schema, set())
            for child in _children(at, variant)
            if steps_of(child[0]) == steps_of(path)[:depth]
        ]
    return [variant for _at, node in nodes for variant in _variants(node, schema, set())]
