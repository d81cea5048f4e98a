"""One label for each run. What the user said outweighs what can only be inferred."""

from collections.abc import Sequence

from sessions.engine.planning import checklist
from sessions.models import Feedback, Run, RunSummary, ToolCall

Outcome = RunSummary.Outcome
State = ToolCall.State

POOR_RATING = 2
TOOL_FAILURES = (State.FAILED, State.UNKNOWN)


def label_of(
    run: Run, calls: Sequence[ToolCall], feedback: Feedback | None, *, was_retried: bool
) -> Outcome:
    """`calls` are in the order in which they were proposed."""
    liked, rating = (feedback.liked, feedback.rating) if feedback else (None, None)
    if run.status in Run.ACTIVE:
        return Outcome.OPEN
    if run.status == Run.Status.FAILED:
        return Outcome.FAILED
    if liked is not None or (rating and rating <= POOR_RATING):
        return Outcome.SUCCESS if liked else Outcome.DISLIKED
    if run.status == Run.Status.CANCELLED:
        return Outcome.CANCELLED
    if was_retried:
        return Outcome.RETRIED
    unmended = _unmended(calls)
    if State.REJECTED in unmended:
        return Outcome.REJECTED
    if unmended.intersection(TOOL_FAILURES):
        return Outcome.TOOL_FAILED
    steps = checklist(call for call in calls if call.run_id == run.pk)
    is_unfinished = any(step.status not in ("done", "skipped") for step in steps)
    return Outcome.UNFINISHED if is_unfinished else Outcome.SUCCESS


def _unmended(calls: Sequence[ToolCall]) -> set[str]:
    """How each tool's last attempt ended, unless some of that attempt's calls succeeded."""
    last: dict[str, tuple[str, set[str]]] = {}
    for call in calls:
        if call.tool not in last or last[call.tool][0] != call.turn:
            last[call.tool] = call.turn, set()
        last[call.tool][1].add(call.state)
    return {
        state
        for _turn, states in last.values()
        if State.SUCCEEDED not in states
        for state in states
    }
