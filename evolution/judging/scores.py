"""One score from 1 to 5 for a result: its exact checks first, then the weighted rubric."""

import hashlib
from collections.abc import Mapping
from typing import Any

from agents.models import LanguageModel
from config.core import exact_json
from evolution.judging.asking import BRIEF
from evolution.judging.rubric import BEST, DEFAULT_WEIGHTS, WORST, Weights, performance_of
from evolution.models import CaseResult, EvalSettings
from sessions.models import Run, TraceStep

_RUBRIC_DIGEST = hashlib.sha256(BRIEF.encode()).hexdigest()


def basis_of(*judges: LanguageModel | None) -> str:
    """It changes with the rubric, and when a judge's entry is pointed at another model."""
    models = [[judge.pk, judge.model] for judge in judges if judge]
    return exact_json.digest([_RUBRIC_DIGEST, models])[:16]


def current_basis(settings: EvalSettings) -> str:
    return basis_of(settings.small_judge, settings.large_judge)


def is_current(verdict: Mapping[str, Any] | None, settings: EvalSettings) -> bool:
    return verdict is not None and verdict.get("basis") == current_basis(settings)


def weights_for(settings: EvalSettings, skill: str = "") -> Weights:
    stored = settings.weights.get(skill) or settings.weights.get("")
    return Weights.model_validate(stored) if stored else DEFAULT_WEIGHTS


def performance_of_result(result: CaseResult) -> float:
    return performance_of(result.milliseconds, result.steps, result.tokens)


def performance_of_run(run: Run) -> float:
    """Of a live run that has a summary, measured as a case's result is."""
    steps = TraceStep.objects.filter(run.with_subagents, kind=TraceStep.Kind.MODEL, succeeded=True)
    tokens = run.summary.input_tokens + run.summary.output_tokens
    return performance_of(run.summary.milliseconds, steps.count(), tokens)


def rubric_score(
    verdict: Mapping[str, Any] | None, performance: float, skill: str, settings: EvalSettings
) -> float | None:
    if verdict is None or not is_current(verdict, settings):
        return None
    return weights_for(settings, skill).mean_of({**verdict, "performance": performance})


def score_of(result: CaseResult, settings: EvalSettings) -> float | None:
    """None if it is missing. With no judge, passing every check scores 5."""
    if result.error or result.passed is False:
        return float(WORST)
    if settings.small_judge_id is None:
        return float(BEST) if result.passed else None
    return rubric_score(result.verdict, performance_of_result(result), result.case.skill, settings)
