"""What rules can test besides a call's arguments: its facts, and the batch that it is part of."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any

from django.utils.translation import gettext as _

from agents.rules.fields import EACH, as_number, exact_sum
from agents.rules.schemas import schema_fields
from mcp_servers.lookups import LookupSpec

FACTS, BATCH = "@facts", "@batch"
BATCH_ROWS, BATCH_TOTAL = f"{BATCH}.rows", f"{BATCH}.total"


def with_context(arguments: Any, facts: Mapping[str, Any], batch: Mapping[str, Any] | None) -> Any:
    """A call on its own is a batch of one. No argument can pose as either."""
    given = arguments if isinstance(arguments, dict) else {}
    return {**given, FACTS: dict(facts), BATCH: batch or batch_figures([given])}


def batch_figures(rows: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """The count, and the total of each field that is a number wherever it is given."""
    return {"rows": len(rows), "total": _totals(rows)}


def _totals(rows: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    columns: defaultdict[str, list[Any]] = defaultdict(list)
    for row in rows:
        for name, value in row.items():
            given = value if isinstance(value, list) else [value]
            columns[name] += [item for item in given if item is not None]
    totals: dict[str, Any] = {}
    for name, values in columns.items():
        if values and all(isinstance(value, dict) for value in values):
            totals[name] = _totals(values)
        elif values and None not in (numbers := [as_number(value) for value in values]):
            # Sizes: a credit note moves money too, and must not bring a total under a limit.
            totals[name] = exact_sum([(number or Decimal(0)).copy_abs() for number in numbers])
    return totals


def rule_schema(schema: dict[str, Any], lookups: Iterable[LookupSpec] = ()) -> dict[str, Any]:
    """A tool's schema with the further fields that its rules may name."""
    total: dict[str, Any] = {"type": "object", "properties": {}}
    for path, field in schema_fields(schema).items():
        if not field.types or field.types & {"number", "integer", "string"}:
            *parents, name = path.replace(EACH, "").split(".")
            node = total
            for parent in parents:
                node = node.setdefault("properties", {}).setdefault(parent, {"type": "object"})
            node.setdefault("properties", {})[name] = {"type": "number"}
    facts = {fact.name: {"title": fact.label} for spec in lookups for fact in spec.facts}
    further = {
        BATCH: {"type": "object", "properties": {"rows": {"type": "integer"}, "total": total}},
        FACTS: {"type": "object", "properties": facts},
    }
    return {**schema, "allOf": [*schema.get("allOf", ()), {"properties": further}]}


def argument_behind(path: str) -> str | None:
    """The argument that a rule's field rests on, if any."""
    if path.startswith(f"{BATCH_TOTAL}."):
        return path.removeprefix(f"{BATCH_TOTAL}.")
    return None if path.startswith((BATCH, FACTS)) else path


def field_in_words(path: str) -> str:
    if path == BATCH_ROWS:
        return _("the number of calls in the batch")
    if path.startswith(f"{BATCH_TOTAL}."):
        return _("the batch's total %s") % argument_behind(path)
    if path.startswith(f"{FACTS}."):
        return _("the fact %s") % path.removeprefix(f"{FACTS}.")
    return path.replace(EACH, "")
