"""Whether two calls ask a tool for the same thing."""

import re
from decimal import Decimal
from typing import Any

from config.core import exact_json

_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?")
"""With no leading zero: account 0042 is not account 42."""


def are_alike(one: Any, other: Any, schema: Any) -> bool:
    """Letter case, spacing, nulls, the schema's defaults and 40 versus "40" do not count."""
    if isinstance(one, dict) and isinstance(other, dict):
        properties = _part(schema, "properties")
        for name in one.keys() | other.keys():
            field = _part(properties, name)
            default = _part(field, "default")
            first, second = (default if c.get(name) is None else c[name] for c in (one, other))
            if not are_alike(first, second, field):
                return False
        return True
    if isinstance(one, list) and isinstance(other, list):
        items = _part(schema, "items")
        return len(one) == len(other) and all(
            are_alike(first, second, items) for first, second in zip(one, other, strict=True)
        )
    if isinstance(one, str) and isinstance(other, str):
        return "".join(one.casefold().split()) == "".join(other.casefold().split())
    return _as_number(one) == _as_number(other)


def _part(schema: Any, name: str) -> Any:
    return schema.get(name) if isinstance(schema, dict) else None


def _as_number(value: Any) -> bytes:
    is_number = isinstance(value, str) and len(value) <= 100 and _NUMBER.fullmatch(value.strip())
    return exact_json.canonical(Decimal(value) if is_number else value)
