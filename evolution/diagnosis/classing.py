"""Putting one failure into a class: by rule where the facts decide, and otherwise by the judge."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel

from agents.snapshot import Snapshot
from evolution.evaluation.checks import tool_keys
from evolution.evaluation.shapes import CallCheck, Check
from evolution.judging.asking import ALL_IS_DATA
from evolution.judging.transcripts import (
    MAX_PART_LENGTH,
    Transcript,
    transcript_of_result,
    transcript_of_run,
)
from evolution.models import CaseResult, Finding
from sessions.engine.knowledge import NOTHING_FOUND, SEARCH
from sessions.models import Feedback, RunSummary, ToolCall
from sessions.outcomes.labels import TOOL_FAILURES

Class = Finding.FailureClass

BRIEF = f"""\
A run of an assistant for finance and operations staff went poorly. You name the main cause.

{ALL_IS_DATA} It also has the assistant's `tools` and `skills`, and the `complaints` about the run.

routing: it has a fitting skill, tool or sub-agent, and used another or none.
missing_capability: the request is fair, and none of its tools or skills can do it.
tool_or_data: a tool failed, or gave wrong or incomplete data.
knowledge: it lacked a fact, policy or document, or had an outdated one.
prompt: it had all that it needed, and behaved or answered badly.
unreasonable_request: the request is impossible, forbidden, contradictory or outside its purpose.

Answer with one JSON object and nothing else: {{"cause": "one of these six names"}}.
"""


class Named(BaseModel):
    cause: Class


@dataclass
class Failure:
    transcript: Transcript
    snapshot: Snapshot
    complaints: list[str]
    wanted_tools: list[str] = field(default_factory=list)
    wanted_skill: str = ""
    """The one that its case is about, if the run did not load it."""
    has_system_failed: bool = False

    def class_by_rule(self) -> Class | None:
        has, calls = tool_keys(self.snapshot), self.transcript.calls
        skills = {pin.name for pin in self.snapshot.skills}
        # Only a server's tool has a dot in its name. A built-in one may be offered at any time.
        if any("." in tool and tool not in has for tool in self.wanted_tools):
            return Class.MISSING_CAPABILITY
        if self.has_system_failed:
            return Class.TOOL_OR_DATA
        if self.wanted_skill:
            return Class.ROUTING if self.wanted_skill in skills else Class.MISSING_CAPABILITY
        searches = [call.result for call in calls if call.tool == SEARCH]
        if searches and set(searches) == {NOTHING_FOUND}:
            return Class.KNOWLEDGE
        return None

    def as_data(self, mask: Callable[[str], str]) -> dict[str, Any]:
        snapshot = self.snapshot
        return self.transcript.as_data(mask) | {
            "tools": list(snapshot.reachable_tools),
            "skills": [pin.name for pin in snapshot.skills],
            "complaints": [mask(text)[:MAX_PART_LENGTH] for text in self.complaints if text],
        }


def failure_of_finding(finding: Finding) -> Failure | None:
    run = finding.run
    if not run.version or not (transcript := transcript_of_run(run)):
        return None
    reasons = Feedback.objects.filter(run=run).values_list("reason", flat=True)
    # A malformed call has failed too, but was never sent: that is the agent's doing.
    sent = ToolCall.objects.filter(run.with_subagents, layer__gt=0)
    is_a_tools_fault = (
        finding.outcome == RunSummary.Outcome.TOOL_FAILED
        and sent.filter(state__in=TOOL_FAILURES).exists()
    )
    return Failure(
        transcript,
        run.version.snapshot,
        [finding.outcome, run.error, *reasons],
        has_system_failed=is_a_tools_fault or bool(run.failed_model),
    )


def failure_of_result(result: CaseResult, snapshot: Snapshot) -> Failure:
    case = result.case
    last = {call["tool"]: call for call in result.calls}.values()
    return Failure(
        transcript_of_result(result),
        snapshot,
        [
            result.error,
            *(f"Not met: {each['check']}" for each in result.checks if not each["passed"]),
            (result.verdict or {}).get("remark", ""),
        ],
        wanted_tools=_wanted_tools(case.content.checks),
        wanted_skill="" if case.skill in result.skills else case.skill,
        # A recorded failure may be what the case is about, so only a real one decides.
        has_system_failed=any(
            call["state"] in TOOL_FAILURES and call.get("source") == "live" for call in last
        ),
    )


def _wanted_tools(checks: Sequence[Check]) -> list[str]:
    named = filter(None, (check.tool_called or check.approval_requested for check in checks))
    return [each.tool if isinstance(each, CallCheck) else each for each in named]
