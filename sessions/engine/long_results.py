"""A long result is stored whole. The model gets its first page, and a tool for the others."""

import uuid

from agents.arguments import BadArguments
from config.core import exact_json
from config.core.database import in_database
from sessions.engine.builtins import BuiltinCall, BuiltinResult, BuiltinTool, register
from sessions.models import ToolCall

PAGE_LENGTH = 40_000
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


def first_page(call: ToolCall) -> str:
    result = call.released_result or ""
    return result if call.tool == READ_ON else page_of_result(call.pk, result)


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
