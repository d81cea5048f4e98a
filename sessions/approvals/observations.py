"""What the model is told about a call that has ended."""

from sessions.engine.long_results import LONG_RESULT, is_long, shown_result
from sessions.files.attaching import HAS_TABLES
from sessions.files.result_tables import RESULT_TABLE, table_name, tabular_result
from sessions.models import ToolCall

State = ToolCall.State

_OPENINGS = {
    State.REJECTED: "Not run: the call was rejected.",
    State.EXPIRED: "Not run: the request expired.",
    State.WITHDRAWN: "Not run: the request was withdrawn.",
    State.DENIED: "Not run: the call was denied.",
    State.RETURNED: "Not run yet.",
    State.FAILED: "Error:",
    State.UNKNOWN: "The outcome is unknown: this may or may not have happened. Do not repeat it.",
    State.SIMULATED: "Simulated: this is a rehearsal, so nothing was sent. Go on as if it was.",
}


def observation(call: ToolCall) -> str:
    result = shown_result(call)
    opening = _OPENINGS.get(State(call.state), "")
    if call.is_withheld:
        opening = "The call was run, but its result is withheld."
    return " ".join(filter(None, [opening, call.explanation, result])) or "Done. No text came back."


def result_notes(call: ToolCall) -> dict[str, object]:
    """For the data of the result's block, so that a run needs no query to know them."""
    notes: dict[str, object] = {}
    tabular = tabular_result(call)
    if tabular:
        notes[RESULT_TABLE] = {"name": table_name(call), "caveats": tabular.caveats}
    due = {LONG_RESULT: is_long(call, tabular), HAS_TABLES: tabular}
    if marks := [mark for mark in due if due[mark]]:
        notes["marks"] = marks
    return notes
