"""The fields of a tool's JSON Schema, by the paths that rules use."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from agents.rules.fields import EACH, steps_of

MAX_FIELD_DEPTH = 8
MAX_FIELDS = 2000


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
            variants = list(variants_of(node, schema, set()))
            types = frozenset(name for variant in variants for name in type_names(variant))
            if path and len(found) < MAX_FIELDS:
                earlier = found.get(path, SchemaField(path, frozenset()))
                formats = {v["format"] for v in variants if isinstance(v.get("format"), str)}
                found[path] = SchemaField(path, types | earlier.types, earlier.formats | formats)
            deeper += [child for variant in variants for child in _children(path, variant)]
        level = deeper
    return found


def argument_names(schema: dict[str, Any]) -> list[str]:
    """Of the top level only, those with a dot in them too."""
    stated = (variant.get("properties") for variant in variants_of(schema, schema, set()))
    return list(dict.fromkeys(name for each in stated if isinstance(each, dict) for name in each))


def _children(path: str, node: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    if isinstance(properties := node.get("properties"), dict):
        for name, child in properties.items():
            if steps_of(name) == (name,):  # A path cannot name a key with a dot in it.
                yield f"{path}.{name}" if path else name, child
    if path and "array" in type_names(node):
        yield path + EACH, node.get("items")


def type_names(node: dict[str, Any]) -> list[str]:
    stated = node.get("type")
    names = stated if isinstance(stated, list) else [stated]
    return [name for name in names if isinstance(name, str) and name != "null"]


def variants_of(node: Any, root: dict[str, Any], seen: set[int]) -> Iterator[dict[str, Any]]:
    """The node, and all that it refers to or combines."""
    if not isinstance(node, dict) or id(node) in seen:
        return
    seen.add(id(node))
    yield node
    yield from variants_of(referenced(node, root), root, seen)
    for keyword in ("allOf", "anyOf", "oneOf"):
        if isinstance(options := node.get(keyword), list):
            for option in options:
                yield from variants_of(option, root, seen)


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
            for variant in variants_of(node, schema, set())
            for child in _children(at, variant)
            if steps_of(child[0]) == steps_of(path)[:depth]
        ]
    return [variant for _at, node in nodes for variant in variants_of(node, schema, set())]
