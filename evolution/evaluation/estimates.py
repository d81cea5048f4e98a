"""What an evaluation will cost, before it starts."""

from collections.abc import Sequence
from decimal import Decimal
from statistics import fmean

from django.db.models import Max
from django.db.models.functions import Length
from pydantic import BaseModel, Field

from agents.compiled import compile_snapshot
from agents.llm.routes import live_route
from agents.llm.wire import Usage
from agents.models import Agent
from agents.snapshot import Snapshot
from config.accounts.caller import Caller
from config.core.installation import read_live_stamp
from config.core.shapes import ExactNumber
from evolution.evaluation.reuse import conditions_of
from evolution.judging.judge import CHARACTERS_PER_TOKEN, USUAL_ANSWER_TOKENS, estimate_cost
from evolution.judging.scores import is_current
from evolution.models import CaseResult, EvalCase, EvalSettings, Evaluation

EVALUATIONS_SEARCHED = 5

Steps = tuple[float, float, float]
"""The tokens read and written in each step of a run, and the number of steps."""


class Estimate(BaseModel):
    cases: int
    reused: int
    cost: ExactNumber | None = Field(description="Null if a model has no price.")


def estimate_for(
    agent: Agent,
    snapshot: Snapshot,
    cases: Sequence[EvalCase],
    caller: Caller,
    *,
    is_judged: bool,
    may_reuse: bool = True,
) -> Estimate:
    reused = conditions_of(agent, snapshot, caller).reusable(cases) if may_reuse else {}
    costs = [_cost_of_runs(agent, snapshot, [case for case in cases if case.pk not in reused])]
    settings = EvalSettings.of(agent)
    if is_judged and settings.small_judge:
        judged = {pk for pk, result in reused.items() if is_current(result.verdict, settings)}
        unjudged = [case for case in cases if case.pk not in judged]
        costs.append(_cost_of_judging(settings, unjudged))
    cost = None if None in costs else sum(filter(None, costs), Decimal(0))
    return Estimate(cases=len(cases), reused=len(reused), cost=cost and round(cost, 12))


def _cost_of_runs(agent: Agent, snapshot: Snapshot, cases: Sequence[EvalCase]) -> Decimal | None:
    """At today's prices. A case that has never run is taken to be like those that have."""
    prices = live_route(read_live_stamp(), snapshot.model.name).prices
    if measured := _measured_steps(agent):
        read, written, count = (fmean(each) for each in zip(*measured.values(), strict=True))
        steps = [measured.get(case.pk, (read, written, count)) for case in cases]
    else:
        steps = _guessed_steps(snapshot, cases)
    total = Decimal(0)
    for read, written, count in steps:
        if (step := prices.cost(Usage(round(read), round(written)))) is None:
            return None
        total += step * Decimal(f"{count:.2f}")
    return total


def _measured_steps(agent: Agent) -> dict[int, Steps]:
    """By case, from its newest result. That holds one count, which its answer's length divides."""
    earlier = CaseResult.objects.filter(case__agent=agent, error="", tokens__gt=0, steps__gt=0)
    newest = earlier.values("case").annotate(newest=Max("pk")).values("newest")
    rows = CaseResult.objects.filter(pk__in=newest)
    found: dict[int, Steps] = {}
    for case, tokens, count, length in rows.values_list(
        "case", "tokens", "steps", Length("answer")
    ):
        written = min(length / CHARACTERS_PER_TOKEN, tokens / 2)
        found[case] = (tokens - written) / count, written / count, count
    return found


def _guessed_steps(snapshot: Snapshot, cases: Sequence[EvalCase]) -> list[Steps]:
    """From the length of what is sent."""
    compiled = compile_snapshot(snapshot)
    standing = len(compiled.system_prompt) + len(bytes(compiled.tool_definitions or b""))
    written = min(USUAL_ANSWER_TOKENS, snapshot.model.max_tokens)
    steps: list[Steps] = []
    for case in cases:
        content = case.content
        texts = [content.input, *(said.content for said in content.history)]
        texts += [call.result for call in content.recorded]
        read = (standing + sum(map(len, texts))) // CHARACTERS_PER_TOKEN
        steps.append((read, written, 1 + max(len(content.recorded), bool(snapshot.tools))))
    return steps


def _cost_of_judging(settings: EvalSettings, cases: Sequence[EvalCase]) -> Decimal | None:
    """A judge's tokens are not kept, but what an evaluation spent beyond its runs went to it."""
    if not (guess := estimate_cost(settings, cases)):
        return guess
    whole = settings.agent.evaluations.filter(state=Evaluation.State.DONE, is_judged=True, reused=0)
    for evaluation in whole.defer("content")[:EVALUATIONS_SEARCHED]:
        rows = list(evaluation.results.values_list("cost", "verdict"))
        judged = sum(is_current(verdict, settings) for _cost, verdict in rows)
        spent = evaluation.spent - sum(cost or 0 for cost, _verdict in rows)
        if judged and spent > 0 and len(rows) == len(evaluation.case_ids):
            return spent * len(cases) / judged
    return guess
