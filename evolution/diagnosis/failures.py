"""Which runs and results count as failures, and their ranking by cause."""

import uuid
from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _
from pydantic import BaseModel, Field

from agents.models import Agent
from config.accounts.caller import Caller
from evolution.access import record_reading, visible_cases
from evolution.evaluation.reports import Marking, in_brief
from evolution.findings.triage import read_findings
from evolution.models import CaseResult, EvalCase, Evaluation, Finding
from sessions.models import RunSummary

PERIOD = timedelta(days=30)
EXAMPLES = 3
"""Of findings, and of cases."""
EXCERPT_LENGTH = 500


class Example(BaseModel):
    run: uuid.UUID | None = None
    case: int | None = None
    input: str
    answer: str


class Cause(BaseModel):
    failure_class: Finding.FailureClass | None = Field(description="Null: not classed yet.")
    count: int
    findings: int
    cases: int
    examples: list[Example] = Field(description="Only those that the caller may read.")

    @property
    def label(self) -> str:
        return str(self.failure_class.label) if self.failure_class else _("Not classed yet")


def latest_evaluation(agent: Agent) -> Evaluation | None:
    return agent.evaluations.filter(state=Evaluation.State.DONE).first()


def failed_results(evaluation: Evaluation | None) -> list[CaseResult]:
    """Never of the hidden tier: its causes would tell an editor what to tune."""
    if not evaluation:
        return []
    marking, results = Marking(evaluation), evaluation.results.order_by("-pk")
    visible = in_brief(results.exclude(case__tier=EvalCase.Tier.HIDDEN))
    return [result for result in visible if marking.outcome(result) == "failed"]


def poor_findings(agent: Agent) -> QuerySet[Finding]:
    return (
        agent.findings.filter(created_at__gt=timezone.now() - PERIOD)
        .exclude(outcome=RunSummary.Outcome.SUCCESS)
        .exclude(state=Finding.State.DISMISSED)
        .exclude(run__eval_cases__tier=EvalCase.Tier.HIDDEN)
    )


def ranked_causes(agent: Agent, viewer: Caller) -> list[Cause]:
    """The most frequent first. A finding whose case fails too counts once, as that case."""
    results = failed_results(latest_evaluation(agent))
    cased = {result.case.source_run_id for result in results}
    of_cases, of_findings = defaultdict(list), defaultdict(list)
    for result in results:
        of_cases[result.failure_class].append(result)
    columns = "pk", "failure_class", "run", "run__user"
    for pk, name, run, user in poor_findings(agent).values_list(*columns):
        if run not in cased:
            of_findings[name].append(
                pk if viewer.may_read_conversations or user == viewer.id else 0
            )
    readable = set(visible_cases(agent, viewer).values_list("pk", flat=True))
    causes = [
        Cause(
            failure_class=Finding.FailureClass(name) if name else None,
            count=len(of_findings[name]) + len(of_cases[name]),
            findings=len(of_findings[name]),
            cases=len(of_cases[name]),
            examples=_examples(
                agent,
                list(filter(None, of_findings[name]))[:EXAMPLES],
                [result for result in of_cases[name] if result.case_id in readable][:EXAMPLES],
                viewer,
            ),
        )
        for name in sorted({*of_cases, *of_findings})
    ]
    return sorted(causes, key=lambda cause: (cause.failure_class is None, -cause.count))


def _examples(
    agent: Agent, finding_ids: Sequence[int], results: Sequence[CaseResult], viewer: Caller
) -> list[Example]:
    findings = list(agent.findings.filter(pk__in=finding_ids).select_related("run"))
    record_reading(agent, viewer, [result.case.source_run for result in results], "diagnosis")
    return [
        *(
            _example(each.content.input, each.content.answer or each.content.error, run=each.run)
            for each in read_findings(agent, findings, viewer)
            if each.content
        ),
        *(_example(r.case.data["input"], r.answer or r.error, case=r.case_id) for r in results),
    ]


def _example(
    asked: str, answer: str, *, run: uuid.UUID | None = None, case: int | None = None
) -> Example:
    return Example(run=run, case=case, input=asked[:EXCERPT_LENGTH], answer=answer[:EXCERPT_LENGTH])
