"""What the model is told about a call that has ended."""

from sessions.engine.long_results import LONG_RESULT, PAGE_LENGTH, first_page
from sessions.models import ToolCall

State = ToolCall.State

_OPENINGS = {
    State.REJECTED: "Not run: the call was rejected.",
    State.EXPIRED: "Not run: the request expired.",
    State.WITHDRAWN: "Not run: the request was withdrawn.",
    State.DENIED: "Not run: the call was denied.",
    State.FAILED: "Error:",
    State.UNKNOWN: "The outcome is unknown: this may or may not have happened. Do not repeat it.",
    State.SIMULATED: "Simulated: this is a rehearsal, so nothing was sent. Go on as if it was.",
}


def observation(call: ToolCall) -> str:
    result = first_page(call)
    opening = _OPENINGS.get(State(call.state), "")
    if call.is_withheld:
        opening = "The call was run, but its result is withheld."
    return " ".join(filter(None, [opening, call.explanation, result])) or "Done. No text came back."


def result_notes(call: ToolCall) -> dict[str, object]:
    """For the data of the result's block, so that a run needs no query to know them."""
    return {"marks": [LONG_RESULT]} if len(call.released_result or "") > PAGE_LENGTH else {}
