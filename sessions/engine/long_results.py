"""A long result is stored whole. The model gets its first page, and a tool for the others."""

import uuid
from typing import Any

import msgspec

from agents.arguments import BadArguments, argument_validator, check_arguments
from config.core import exact_json
from sessions.engine.events import StoredBlock
from sessions.models import ToolCall

PAGE_LENGTH = 40_000
READ_ON = "read_result"
"""No catalogue tool is offered under this name: theirs hold two underscores or a hash."""

_PARAMETERS = {
    "type": "object",
    "properties": {"call": {"type": "string"}, "offset": {"type": "integer", "minimum": 0}},
    "required": ["call", "offset"],
}
_DEFINITION = exact_json.encode(
    {
        "type": "function",
        "function": {
            "name": READ_ON,
            "description": "Read on in a tool's result that was too long to show at once.",
            "parameters": _PARAMETERS,
        },
    }
)
_validator = argument_validator(_PARAMETERS)


def page_of_result(call_id: uuid.UUID, result: str, offset: int = 0) -> str:
    end = offset + PAGE_LENGTH
    if end >= len(result):
        return result[offset:]
    arguments = exact_json.dumps({"call": call_id, "offset": end})
    return (
        f"{result[offset:end]}\n[This is only up to character {end} of {len(result)}: draw no total "
        f"from it. For more, call {READ_ON} with {arguments}.]"
    )


def with_reader(tools: msgspec.Raw | None, blocks: list[StoredBlock]) -> msgspec.Raw | None:
    """The tools to offer. The reader joins them once the session has something to read on in."""
    if not any(block.data and block.data.get("is_long") for block in blocks):
        return tools
    return msgspec.Raw(b"%b,%b]" % (bytes(tools)[:-1], _DEFINITION) if tools else b"[%b]" % _DEFINITION)


def read_on(session_id: uuid.UUID, arguments: dict[str, Any]) -> str:
    """It reaches no other system, and only results that this session was already given."""
    check_arguments(_validator, arguments)
    try:
        call_id = uuid.UUID(arguments["call"])
        call = ToolCall.objects.get(pk=call_id, run__session=session_id, answered=True)
    except (ValueError, ToolCall.DoesNotExist):
        raise BadArguments("This conversation has no such result.") from None
    page = page_of_result(call.pk, call.released_result or "", int(arguments["offset"]))
    return page or "There is nothing more."
