"""Recordings of a run's fact lookups. A call keeps only its facts, so each answer is rebuilt."""

from collections.abc import Iterable
from typing import Any

from agents.live import live_tool
from agents.rules.fields import EACH, MISSING, steps_of, values_at
from agents.rules.schemas import schema_fields
from config.core import exact_json
from config.core.installation import read_live_stamp
from evolution.evaluation.shapes import RecordedCall
from sessions.batches.values import fill
from sessions.models import ToolCall


def recorded_lookups(calls: Iterable[ToolCall]) -> list[RecordedCall]:
    stamp = read_live_stamp()
    found: dict[bytes, tuple[str, dict[str, Any], Any]] = {}
    for call in calls:
        for spec in live_tool(stamp, call.tool).lookups:
            given = {name: values_at(call.arguments, path) for name, path in spec.arguments.items()}
            values = {name: each[0] for name, each in given.items() if each and each != [MISSING]}
            arguments = fill(values, schema_fields(live_tool(stamp, spec.tool).input_schema))
            key = exact_json.canonical([spec.tool, arguments])
            for fact in spec.facts:
                if fact.name in call.fact_values:
                    steps, record = steps_of(fact.path or fact.name), found.get(key, [None])[-1]
                    record = _with(record, steps, call.fact_values[fact.name])
                    found[key] = spec.tool, arguments, record
    return [
        RecordedCall(tool=tool, arguments=sent, result=exact_json.dumps(record), is_lookup=True)
        for tool, sent, record in found.values()
    ]


def _with(record: Any, steps: tuple[str, ...], value: Any) -> Any:
    if not steps:
        return value
    if steps[0] == EACH:
        return [_with(record[0] if isinstance(record, list) and record else None, steps[1:], value)]
    held = record if isinstance(record, dict) else {}
    return held | {steps[0]: _with(held.get(steps[0]), steps[1:], value)}
