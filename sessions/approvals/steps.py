"""What is shown of any call, whoever looks and whether or not it needed a person."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.utils.safestring import SafeString
from django.utils.translation import gettext_lazy as _

from agents.pages.components import ApprovalLayout
from config.core import exact_json
from sessions.approvals import plans
from sessions.approvals.cases import shared_parts
from sessions.approvals.layouts import laid_out, title_of
from sessions.approvals.readable import readable
from sessions.models import ToolCall

State = ToolCall.State
_WENT_WRONG = (State.FAILED, State.REJECTED, State.DENIED)
_MAX_RECEIPT_LENGTH = 2000
_OWN_TOOLS = {
    "forget": _("Forgetting a note"),
    "load_skill": _("Reading instructions"),
    "query_tables": _("Working out figures"),
    "read_file": _("Reading a file"),
    "read_result": _("Reading more of a result"),
    "read_skill_file": _("Reading instructions"),
    "remember": _("Keeping a note"),
    "search_knowledge": _("Searching the documents"),
}


@dataclass(frozen=True, slots=True)
class ShownFact:
    label: str
    is_binding: bool
    value: SafeString | None
    problem: str
    """Why there is no value."""
    was: SafeString | None
    """What approvers had seen, if it has changed since."""


@dataclass(frozen=True, slots=True)
class ShownCase:
    key: str
    reason: str
    date: datetime


@dataclass(frozen=True, slots=True)
class Step:
    call: ToolCall
    status: str
    tone: str
    """`good`, `wait`, `bad` or nothing: a class of badges and notices."""
    layout: ApprovalLayout | None = None

    @property
    def title(self) -> str:
        return title_of(self.layout)

    @property
    def arguments(self) -> SafeString:
        return laid_out(self.call.arguments, self.layout)

    @property
    def plain_name(self) -> str:
        """Only for Countersign's own tools. Any other is known by the name that its server gave."""
        return str(_OWN_TOOLS.get(self.call.tool, ""))

    @property
    def receipt(self) -> SafeString | None:
        """A write's result, laid out like its arguments, if it is a short JSON object."""
        result = self.call.released_result
        if not (self.call.is_write and result and len(result) <= _MAX_RECEIPT_LENGTH):
            return None
        try:
            fields = exact_json.loads(result)
            return readable(fields) if isinstance(fields, dict) else None
        except (ValueError, RecursionError):
            return None

    @property
    def facts(self) -> list[ShownFact]:
        return [_shown_fact(fact) for fact in self.call.facts or ()]

    @property
    def cases(self) -> list[ShownCase]:
        return cases_of([self.call])

    @property
    def is_plan(self) -> bool:
        return plans.is_plan(self.call)

    @property
    def plan(self) -> plans.Plan:
        return plans.plan_of(self.call)


def step_of(call: ToolCall, layout: ApprovalLayout | None = None) -> Step:
    status = plans.STANDINGS.get(call.state) if plans.is_plan(call) else None
    return Step(call, str(status or call.standing), tone_of(call), layout)


def tone_of(call: ToolCall) -> str:
    if call.waits_for_person:
        return "wait"
    if call.state in _WENT_WRONG or call.is_withheld:
        return "bad"
    return "good" if call.state == State.SUCCEEDED else ""


def cases_of(calls: Iterable[ToolCall]) -> list[ShownCase]:
    shared = shared_parts(case for call in calls for case in call.earlier_cases or ())
    return [ShownCase(c["key"], c["reason"], datetime.fromisoformat(c["date"])) for c in shared]


def _shown_fact(fact: dict[str, Any]) -> ShownFact:
    return ShownFact(
        label=fact["label"],
        is_binding=fact["binding"],
        value=readable(fact["value"]) if "value" in fact else None,
        problem=fact.get("problem", ""),
        was=readable(fact["was"]) if "was" in fact else None,
    )
