"""The exact checks of a case, which need no judge."""

import unicodedata
from collections.abc import Collection, Mapping, Sequence
from fractions import Fraction
from typing import Any

from django.utils.translation import gettext as _

from agents.compiled import offered_names
from agents.output_schemas import Misfit, fitting_json
from agents.rules.sign_off import Mode
from agents.snapshot import Snapshot
from config.core import exact_json
from evolution.evaluation.formats import FORMATS
from evolution.evaluation.numbers import numbers_in
from evolution.evaluation.replaying import NOT_RECORDED
from evolution.evaluation.shapes import CallCheck, Check, NumberCheck
from sessions.models import ToolCall

State = ToolCall.State
Checked = tuple[bool, str]
"""Whether it passed, and what was found."""
MAX_FOUND_LENGTH = 500


def tool_keys(snapshot: Snapshot, builtins: Collection[str] = ()) -> dict[str, str]:
    """The tools that the agent and its sub-agents have, by each name that a case may use."""
    keys = {key.replace(".", "__", 1): key for key in snapshot.reachable_tools}
    keys |= {name: key for key, name in offered_names(snapshot.tools).items()}
    return keys | {key: key for key in (*snapshot.reachable_tools, *builtins)}


def in_words(check: Check) -> str:
    if check.contains:
        return _("The answer contains “%s”") % check.contains
    if check.number:
        within = f" ± {check.number.tolerance}" if check.number.tolerance else ""
        return _("The answer has the number %s") % f"{check.number.value}{within}"
    if check.json_schema is not None:
        return _("The answer fits the JSON Schema")
    if check.tool_not_called:
        return _("%s is not called") % check.tool_not_called
    if check.approval_requested:
        return _("Approval is requested for %s") % check.approval_requested
    wanted = _call_of(check)
    if not wanted.arguments:
        return _("%s is called") % wanted.tool
    parts = {"tool": wanted.tool, "arguments": exact_json.dumps(wanted.arguments)}
    return _("%(tool)s is called with %(arguments)s") % parts


def run_checks(
    checks: Sequence[Check], answer: str, calls: Sequence[ToolCall], tools: Mapping[str, str]
) -> list[dict[str, Any]]:
    """In the form that a result stores. `tools` is from `tool_keys`."""
    findings = [(check, *_run(check, answer, calls, tools)) for check in checks]
    return [
        {"check": in_words(check), "passed": passed, "found": found[:MAX_FOUND_LENGTH]}
        for check, passed, found in findings
    ]


def _call_of(check: Check) -> CallCheck:
    named = check.tool_called or check.tool_not_called or check.approval_requested
    assert named
    return CallCheck(tool=named) if isinstance(named, str) else named


def _run(check: Check, answer: str, calls: Sequence[ToolCall], tools: Mapping[str, str]) -> Checked:
    if check.contains:
        return _plain(check.contains) in _plain(answer), ""
    if check.number:
        return _has_number(check.number, answer)
    if check.json_schema is not None:
        try:
            fitting_json(check.json_schema, answer, FORMATS)
        except Misfit as misfit:
            return False, str(misfit)
        return True, ""
    wanted = _call_of(check)
    if wanted.tool not in tools:
        return False, _("The agent has no tool “%s”.") % wanted.tool
    its_calls = [call for call in calls if call.tool == tools[wanted.tool]]
    found = "; ".join(map(_describe, its_calls[:5])) or _("It was not called.")
    if check.tool_not_called:
        return not its_calls, found
    made = [call for call in its_calls if _went_ahead(call)]
    if check.approval_requested:
        # The gate asks for approval whenever it lacks facts, which would prove nothing here.
        informed = [call for call in made if not _lacks_recorded_facts(call)]
        if any(call.mode == Mode.BEFORE for call in informed):
            return True, found
        if any(map(_lacks_recorded_facts, its_calls)):
            return False, _("The case has no recording of this call's fact lookup.")
        return False, found
    return any(_includes(call.arguments, wanted.arguments) for call in made), found


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()) or text


def _has_number(wanted: NumberCheck, answer: str) -> Checked:
    numbers = list(numbers_in(answer))
    if not numbers:
        return False, _("The answer has no number.")
    if any(abs(each.adjusted()) > 1000 for each in (wanted.value, wanted.tolerance)):
        return False, _("The check's number is out of range.")
    value = Fraction(wanted.value)
    nearest = min(numbers, key=lambda number: abs(Fraction(number) - value))
    is_near = abs(Fraction(nearest) - value) <= Fraction(wanted.tolerance)
    return is_near, _("The nearest is %s.") % nearest


def _went_ahead(call: ToolCall) -> bool:
    """Neither malformed nor stopped by the gate."""
    return call.state in (State.SUCCEEDED, State.SIMULATED) or bool(call.layer and call.sent_at)


def _lacks_recorded_facts(call: ToolCall) -> bool:
    return any(NOT_RECORDED in fact.get("problem", "") for fact in call.facts or ())


def _describe(call: ToolCall) -> str:
    standing = call.standing
    if call.state == State.SIMULATED:
        standing = _("approval: %s") % call.mode
    return f"{exact_json.dumps(call.arguments)} ({standing})"


def _includes(given: Any, wanted: Any) -> bool:
    """Objects may have more keys. 40 is 40.0, but neither "40" nor true."""
    if isinstance(wanted, dict):
        return isinstance(given, dict) and all(
            name in given and _includes(given[name], value) for name, value in wanted.items()
        )
    if isinstance(wanted, list):
        is_alike = isinstance(given, list) and len(given) == len(wanted)
        return is_alike and all(map(_includes, given, wanted))
    return exact_json.canonical(given) == exact_json.canonical(wanted)
