"""Reading and dismissing findings."""

import uuid
from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _
from pydantic import BaseModel, Field

from agents.models import Agent
from config.accounts.caller import Caller
from config.core import audit
from config.core.errors import Conflict, NotFound
from evolution.access import may_read_run, record_reading, require_case_keeper
from evolution.models import Finding
from sessions.models import Block, Feedback, Run, RunSummary


class Filters(BaseModel):
    state: Finding.State | Literal["all"] = Finding.State.OPEN
    outcome: RunSummary.Outcome | None = None
    failure_class: Finding.FailureClass | None = None


class Exchange(BaseModel):
    input: str = ""
    answer: str = ""
    feedback: str = ""
    error: str = ""


class ShownFinding(BaseModel):
    id: int
    run: uuid.UUID
    started_at: datetime
    outcome: RunSummary.Outcome
    state: Finding.State
    failure_class: Finding.FailureClass | None
    content: Exchange | None = Field(description="Null if the caller may not read the run.")


def findings_of(agent: Agent, filters: Filters) -> QuerySet[Finding]:
    wanted = {name: value for name, value in filters if value not in (None, "all")}
    return agent.findings.filter(**wanted).select_related("run").defer("run__draft")


def finding_of(agent: Agent, finding_id: int) -> Finding:
    if finding := agent.findings.select_related("run").filter(pk=finding_id).first():
        return finding
    raise NotFound(_("This agent has no such finding."))


def read_findings(agent: Agent, findings: Sequence[Finding], caller: Caller) -> list[ShownFinding]:
    readable = [finding.run for finding in findings if may_read_run(finding.run, caller)]
    record_reading(agent, caller, readable, "findings")
    exchanges = _exchanges(readable)
    return [
        ShownFinding(
            id=finding.pk,
            run=finding.run_id,
            started_at=finding.run.started_at,
            outcome=RunSummary.Outcome(finding.outcome),
            state=Finding.State(finding.state),
            failure_class=Finding.FailureClass(cause) if (cause := finding.failure_class) else None,
            content=exchanges.get(finding.run_id),
        )
        for finding in findings
    ]


def _exchanges(runs: Sequence[Run]) -> dict[uuid.UUID, Exchange]:
    exchanges = {run.pk: Exchange(error=run.error) for run in runs}
    said = Block.objects.filter(run__in=runs, kind__in=[Block.Kind.USER, Block.Kind.ASSISTANT])
    for run_id, kind, text in (
        said.exclude(text="").order_by("pk").values_list("run", "kind", "text")
    ):
        setattr(exchanges[run_id], "input" if kind == Block.Kind.USER else "answer", text)
    for feedback in Feedback.objects.filter(run__in=runs):
        exchanges[feedback.run_id].feedback = feedback.reason
    return exchanges


@transaction.atomic
def set_dismissed(agent: Agent, finding_id: int, is_dismissed: bool, *, actor: Caller) -> Finding:
    require_case_keeper(agent, actor)
    finding = finding_of(agent, finding_id)
    finding.state = Finding.State.DISMISSED if is_dismissed else Finding.State.OPEN
    row = agent.findings.filter(pk=finding_id).exclude(state=Finding.State.CASE)
    if not row.update(state=finding.state):
        raise Conflict(_("This finding has been made a case."))
    action = "finding.dismissed" if is_dismissed else "finding.reopened"
    audit.record(action, finding, actor=actor.username, details={"agent": agent.slug})
    return finding
