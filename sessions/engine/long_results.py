"""A long result is stored whole. The model gets its beginning, and a tool for the rest."""

import uuid

from agents.arguments import BadArguments
from config.core import exact_json
from config.core.database import in_database
from sessions.engine.builtins import BuiltinCall, BuiltinResult, BuiltinTool, register
from sessions.files.cells import shortened
from sessions.files.result_tables import TabularResult, table_name, tabular_result
from sessions.models import ToolCall

PAGE_LENGTH = 40_000
MAX_ROWS_SHOWN = 50
OTHER_FIELDS_LENGTH = 2000
READ_ON = "read_result"
LONG_RESULT = "long_result"


def page_of_result(call_id: uuid.UUID, result: str, offset: int = 0) -> str:
    end = offset + PAGE_LENGTH
    if end >= len(result):
        return result[offset:]
    arguments = exact_json.dumps({"call": call_id, "offset": end})
    return (
        f"{result[offset:end]}\n[This is only up to character {end} of {len(result)}: draw no "
        f"total from it. For more, call {READ_ON} with {arguments}.]"
    )


def is_long(call: ToolCall, tabular: TabularResult | None) -> bool:
    has_many_rows = tabular is not None and len(tabular.table.rows) > MAX_ROWS_SHOWN
    return has_many_rows or len(call.released_result or "") > PAGE_LENGTH


def shown_result(call: ToolCall) -> str:
    result = call.released_result or ""
    if (tabular := tabular_result(call)) is None:
        return result if call.tool == READ_ON else page_of_result(call.pk, result)
    if is_long(call, tabular):
        return _summary(call, tabular)
    described = tabular.describe(table_name(call), with_sample=False)
    return f"{result}\n[Compute every figure from this result with query_tables. {described}]"


def _summary(call: ToolCall, tabular: TabularResult) -> str:
    arguments = exact_json.dumps({"call": call.pk, "offset": 0})
    lines = [
        "[This result is too long to show. Compute every figure from it with query_tables.",
        tabular.describe(table_name(call))[:PAGE_LENGTH],
    ]
    if tabular.other_fields:
        [others] = shortened([exact_json.dumps(tabular.other_fields)], OTHER_FIELDS_LENGTH)
        lines.append(f"Beside the rows, it has: {others}")
    return "\n".join([*lines, f"For its text, call {READ_ON} with {arguments}.]"])


def _read_on(asked: BuiltinCall) -> BuiltinResult:
    """Only in results that this session was already given."""
    answered = ToolCall.objects.filter(run__session=asked.run.session_id, answered=True)
    try:
        call = answered.get(pk=uuid.UUID(asked.arguments["call"]))
    except (ValueError, ToolCall.DoesNotExist):
        raise BadArguments("This conversation has no such result.") from None
    page = page_of_result(call.pk, call.released_result or "", int(asked.arguments["offset"]))
    return BuiltinResult(page or "There is nothing more.")


register(
    BuiltinTool(
        name=READ_ON,
        description="Read on in a tool's result that was too long to show at once.",
        parameters={
            "type": "object",
            "properties": {"call": {"type": "string"}, "offset": {"type": "integer", "minimum": 0}},
            "required": ["call", "offset"],
        },
        is_offered=lambda _snapshot, marks: LONG_RESULT in marks,
        run=lambda call: in_database(_read_on, call),
    )
)
