"""An evaluation as pages, REST and the command show it. Hidden cases are only ever counted."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from statistics import fmean
from typing import Any, Literal

from django.db.models import Count, QuerySet
from django.utils.translation import gettext_lazy as _
from pydantic import BaseModel, Field

from config.accounts.caller import Caller
from config.core import audit, exact_json
from config.core.shapes import ExactNumber
from evolution.access import visible_cases
from evolution.judging.calibration import untrusted_judges
from evolution.judging.scores import score_of
from evolution.models import CaseResult, EvalCase, EvalSettings, Evaluation

PASS_MARK = 3
"""Of the rubric, from 1 to 5."""

Outcome = Literal["passed", "failed", "unscored"]
OUTCOMES = {"failed": _("Failed"), "unscored": _("Not scored"), "passed": _("Passed")}
STATUSES = {
    **dict(Evaluation.State.choices),
    **dict(Evaluation.Halt.choices),
    "stopping": _("Stopping"),
    "failed": _("Incomplete"),
}


class OfATier(BaseModel):
    tier: str

    @property
    def label(self) -> str:
        return str(EvalCase.Tier(self.tier).label)


class Totals(OfATier):
    cases: int
    passed: int
    failed: int
    unscored: int = Field(description="It has no checks, or the judge has given no verdict.")
    missing: int = Field(description="It has no result yet.")
    mean_score: float | None


class ShownEvaluation(BaseModel):
    id: int
    status: str = Field(description=", ".join(STATUSES))
    error: str
    version: int | None = Field(description="Null for a draft or a proposal.")
    digest: str
    tiers: list[str]
    is_judged: bool
    cases: int
    done: int
    reused: int
    estimate: ExactNumber | None
    budget: ExactNumber | None
    spent: ExactNumber
    started_by: str | None
    created_at: datetime

    @property
    def label(self) -> str:
        return str(STATUSES[self.status])


class Report(ShownEvaluation):
    totals: list[Totals]
    untrusted_judges: list[str]


class ShownResult(OfATier):
    id: int
    case: int
    input: str
    outcome: Outcome
    score: float | None
    answer: str
    error: str
    checks: list[dict[str, Any]]
    calls: list[dict[str, Any]]
    unrecorded: list[str] = Field(
        description="The calls that got an error for want of a recording."
    )
    verdict: dict[str, Any] | None
    milliseconds: int
    tokens: int
    cost: ExactNumber | None


def status_of(evaluation: Evaluation) -> str:
    if evaluation.halt:
        return "stopping" if evaluation.due_at else evaluation.halt
    return evaluation.state


def listed(evaluations: QuerySet[Evaluation]) -> QuerySet[Evaluation]:
    rows = evaluations.select_related("version", "started_by").defer("content", "version__content")
    return rows.annotate(done=Count("results")).order_by("-pk")


def shown_evaluation(evaluation: Evaluation) -> ShownEvaluation:
    """Of a row from `listed`."""
    special = {
        "status": status_of(evaluation),
        "version": evaluation.version.number if evaluation.version else None,
        "cases": len(evaluation.case_ids),
        "started_by": evaluation.started_by.username if evaluation.started_by else None,
    }
    plain = ShownEvaluation.model_fields.keys() - special.keys()
    return ShownEvaluation(**special, **{name: getattr(evaluation, name) for name in plain})


def unrecorded_calls(result: CaseResult) -> list[str]:
    return [
        f"{call['tool']} {exact_json.dumps(call['arguments'])}"
        for call in result.calls
        if call.get("source") in ("other_arguments", "not_recorded")
    ]


class Marking:
    """How the results of one evaluation count."""

    def __init__(self, evaluation: Evaluation) -> None:
        self._settings = EvalSettings.of(evaluation.agent)
        self.has_judge = evaluation.is_judged and self._settings.small_judge_id is not None

    def score(self, result: CaseResult) -> float | None:
        return score_of(result, self._settings) if self.has_judge else None

    def outcome(self, result: CaseResult) -> Outcome:
        if result.passed is False:
            return "failed"
        if not self.has_judge:
            return "passed" if result.passed else "unscored"
        if not result.verdict or (score := self.score(result)) is None:
            return "unscored"
        return "passed" if score >= PASS_MARK else "failed"

    def shown(self, result: CaseResult) -> ShownResult:
        special = {
            "case": result.case_id,
            "tier": result.case.tier,
            "input": result.case.data["input"],
            "outcome": self.outcome(result),
            "unrecorded": unrecorded_calls(result),
            "score": self.score(result),
            "verdict": result.verdict if self.has_judge else None,
        }
        plain = ShownResult.model_fields.keys() - special.keys()
        return ShownResult(**special, **{name: getattr(result, name) for name in plain})


def in_brief(results: QuerySet[CaseResult]) -> QuerySet[CaseResult]:
    return results.select_related("case").defer("answer", "calls", "case__data")


def report_of(evaluation: Evaluation) -> Report:
    row = listed(Evaluation.objects.filter(pk=evaluation.pk)).get()
    marking, results = Marking(evaluation), list(in_brief(evaluation.results.all()))
    ids = set(evaluation.case_ids)
    tiers = [t for pk, t in evaluation.agent.eval_cases.values_list("pk", "tier") if pk in ids]
    totals = [
        _totals(tier, tiers.count(tier), [r for r in results if r.case.tier == tier], marking)
        for tier in EvalCase.Tier.values
        if tier in tiers
    ]
    doubts = untrusted_judges(EvalSettings.of(evaluation.agent)) if marking.has_judge else []
    shown = dict(shown_evaluation(row)) | {"cases": len(tiers)}
    return Report(**shown, totals=totals, untrusted_judges=doubts)


def _totals(tier: str, cases: int, results: Sequence[CaseResult], marking: Marking) -> Totals:
    outcomes = [marking.outcome(result) for result in results]
    scores = [score for score in map(marking.score, results) if score is not None]
    return Totals(
        tier=tier,
        cases=cases,
        missing=cases - len(results),
        mean_score=round(fmean(scores), 2) if scores else None,
        **{outcome: outcomes.count(outcome) for outcome in OUTCOMES},  # type: ignore[arg-type]
    )


def visible_results(evaluation: Evaluation, viewer: Caller) -> QuerySet[CaseResult]:
    cases = visible_cases(evaluation.agent, viewer)
    return evaluation.results.filter(case__in=cases).select_related("case").order_by("case")


def record_results_read(
    evaluation: Evaluation, viewer: Caller, results: Iterable[CaseResult]
) -> None:
    """Audit the showing of cases that were made from other people's conversations."""
    cases = EvalCase.objects.filter(pk__in=[r.case_id for r in results], source_run__isnull=False)
    if viewer.id:
        cases = cases.exclude(source_run__user=viewer.id)
    if ids := list(cases.values_list("pk", flat=True)):
        audit.record("evaluation.read", evaluation, actor=viewer.username, details={"cases": ids})
