"""Plan mode: only reads until the user accepts a plan, and then a checklist."""

import uuid
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

import msgspec
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from agents.arguments import BadArguments
from agents.compiled import CompiledAgent
from agents.live import live_tool
from agents.rules.sign_off import Mode
from config.core import exact_json
from config.core.database import in_database
from sessions.engine.builtins import BuiltinCall, BuiltinResult, BuiltinTool, register
from sessions.models import ToolCall

State = ToolCall.State
Progress = Literal["to_do", "doing", "done", "skipped", "failed"]

PROPOSE_PLAN, UPDATE_PLAN = "propose_plan", "update_plan"
MAX_STEPS = 30
ACCEPTED = (
    f"The user accepted the plan. Carry it out, and report each step with {UPDATE_PLAN}. Writes "
    "still need whatever approval the rules demand."
)


@dataclass(frozen=True, slots=True)
class PlanStep:
    text: str
    status: Progress


def has_accepted_plan(run_id: uuid.UUID) -> bool:
    return _accepted(run_id).exists()


def _accepted(run_id: uuid.UUID) -> QuerySet[ToolCall]:
    return ToolCall.objects.filter(run=run_id, tool=PROPOSE_PLAN, state=State.SUCCEEDED)


def with_reads_only(agent: CompiledAgent, stamp: uuid.UUID) -> CompiledAgent:
    """The gate denies the rest, whatever the model is offered."""
    tools = {key: live_tool(stamp, key) for key in agent.tools}
    reads = [agent.tools[k].definition for k, t in tools.items() if t.is_offered and not t.is_write]
    later = [agent.tools[key].offered_as for key, tool in tools.items() if tool.is_write]
    notice = (
        "You are planning, and can only read. If the request needs more than reading, find out "
        f"what you need, then call {PROPOSE_PLAN}. Once the user has accepted it, you can hand "
        f"work to sub-agents, if you have any, and get these tools: {', '.join(later) or 'none'}."
    )
    return replace(
        agent,
        tool_definitions=msgspec.Raw(exact_json.encode(reads)) if reads else None,
        system_prompt=f"{agent.system_prompt}\n\n{notice}",
    )


def not_before_a_plan() -> str:
    return _("Until the user accepts a plan, the agent can only read.")


def put_to_the_user(plan: ToolCall) -> None:
    if plan.rehearsal:
        plan.state, plan.result = State.SUCCEEDED, ACCEPTED
        plan.explanation = "This is a rehearsal, so the plan counts as accepted."
    else:
        plan.state, plan.mode, plan.sent_at = State.PENDING, Mode.BEFORE, None
        plan.reason = _("Accepting lets the agent start on this plan. It approves no write.")


def checklist(calls: Iterable[ToolCall]) -> list[PlanStep]:
    """Of the last plan that was accepted among a run's calls."""
    steps: list[PlanStep] = []
    done = [call for call in calls if call.state == State.SUCCEEDED]
    for call in sorted(done, key=lambda call: (call.created_at, call.position)):
        if call.tool == PROPOSE_PLAN:
            steps = [PlanStep(text, "to_do") for text in call.arguments["steps"]]
        elif call.tool == UPDATE_PLAN and (at := int(call.arguments["step"]) - 1) < len(steps):
            steps[at] = replace(steps[at], status=call.arguments["status"])
    return steps


def _update(call: BuiltinCall) -> BuiltinResult:
    plan = _accepted(call.run.id).order_by("created_at", "position").last()
    if plan is None:
        raise BadArguments("No plan has been accepted.")
    if call.arguments["step"] > (count := len(plan.arguments["steps"])):
        raise BadArguments(f"The plan has {count} steps.")
    return BuiltinResult("Noted.")


register(
    BuiltinTool(
        name=PROPOSE_PLAN,
        description="Put a plan to the user, who accepts it or says what to change.",
        parameters={
            "type": "object",
            "properties": {
                "steps": {
                    "type": "array",
                    "items": {"type": "string", "minLength": 1, "maxLength": 500},
                    "minItems": 1,
                    "maxItems": MAX_STEPS,
                    "description": "In order, each in a short sentence for the user.",
                }
            },
            "required": ["steps"],
            "additionalProperties": False,
        },
        is_offered=lambda snapshot, _marks: snapshot.plan_mode,
    )
)
register(
    BuiltinTool(
        name=UPDATE_PLAN,
        description="Show the user how far a step of the accepted plan has come.",
        parameters={
            "type": "object",
            "properties": {
                "step": {"type": "integer", "minimum": 1, "description": "The first is 1."},
                "status": {"type": "string", "enum": ["doing", "done", "skipped", "failed"]},
            },
            "required": ["step", "status"],
            "additionalProperties": False,
        },
        is_offered=lambda snapshot, _marks: snapshot.plan_mode,
        run=lambda call: in_database(_update, call),
    )
)
