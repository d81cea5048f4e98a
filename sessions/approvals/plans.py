"""A plan as people see it: numbered steps, which become a checklist once it is accepted."""

from dataclasses import dataclass

from django.utils.translation import gettext_lazy as _

from sessions.engine.planning import PROPOSE_PLAN, UPDATE_PLAN, PlanStep, checklist
from sessions.models import Run, ToolCall

State = ToolCall.State

STANDINGS = {
    State.PENDING.value: _("Waiting for you"),
    State.SUCCEEDED.value: _("Accepted"),
    State.REJECTED.value: _("Changes asked for"),
}
_PROGRESS = {
    "to_do": ("", ""),
    "doing": (_("Under way"), "wait"),
    "done": (_("Done"), "good"),
    "skipped": (_("Skipped"), ""),
    "failed": (_("Failed"), "bad"),
}


@dataclass(frozen=True, slots=True)
class ShownStep:
    number: int
    text: str
    status: str
    label: str
    tone: str


@dataclass(frozen=True, slots=True)
class Plan:
    steps: list[ShownStep]
    is_accepted: bool

    @property
    def done(self) -> int:
        return sum(step.status == "done" for step in self.steps)

    @property
    def under_way(self) -> ShownStep | None:
        return next((step for step in self.steps if step.status == "doing"), None)


def is_plan(call: ToolCall) -> bool:
    """A malformed one was put to nobody, and may have no steps."""
    return call.tool == PROPOSE_PLAN and bool(call.asked_at or call.state == State.SUCCEEDED)


def plan_of(call: ToolCall) -> Plan:
    if call.state != State.SUCCEEDED:
        steps = [PlanStep(text, "to_do") for text in call.arguments["steps"]]
        return Plan(_shown(steps, is_over=False), is_accepted=False)
    tools = [PROPOSE_PLAN, UPDATE_PLAN]
    reports = ToolCall.objects.filter(run=call.run_id, tool__in=tools, state=State.SUCCEEDED)
    ordered = list(reports.order_by("created_at", "position"))
    later = range(ordered.index(call) + 1, len(ordered))
    replaced_at = next((at for at in later if ordered[at].tool == PROPOSE_PLAN), None)
    is_over = replaced_at is not None or call.run.status not in Run.ACTIVE
    return Plan(_shown(checklist(ordered[:replaced_at]), is_over=is_over), is_accepted=True)


def _shown(steps: list[PlanStep], *, is_over: bool) -> list[ShownStep]:
    shown = []
    for number, step in enumerate(steps, 1):
        if is_over and step.status in ("to_do", "doing"):
            shown.append(ShownStep(number, step.text, "open", str(_("Not reported done")), ""))
        else:
            label, tone = _PROGRESS[step.status]
            shown.append(ShownStep(number, step.text, step.status, str(label), tone))
    return shown
