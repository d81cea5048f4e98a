"""What an evaluation will cost, before it starts."""

from collections.abc import Sequence
from decimal import Decimal

from django.db.models import Avg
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
from evolution.judging.judge import estimate_cost
from evolution.judging.scores import is_current
from evolution.models import CaseResult, EvalCase, EvalSettings

CHARACTERS_PER_TOKEN = 4
TOKENS_PER_ANSWER = 300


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
        costs.append(estimate_cost(settings, unjudged))
    cost = None if None in costs else sum(filter(None, costs), Decimal(0))
    return Estimate(cases=len(cases), reused=len(reused), cost=cost)


def _cost_of_runs(agent: Agent, snapshot: Snapshot, cases: Sequence[EvalCase]) -> Decimal | None:
    """From the length of what is sent, in as many steps as each case took before."""
    prices = live_route(read_live_stamp(), snapshot.model.name).prices
    compiled = compile_snapshot(snapshot)
    standing = len(compiled.system_prompt) + len(bytes(compiled.tool_definitions or b""))
    earlier = CaseResult.objects.filter(case__agent=agent, error="").values_list("case")
    steps_of = dict(earlier.annotate(Avg("steps")))
    written = min(TOKENS_PER_ANSWER, snapshot.model.max_tokens)
    total = Decimal(0)
    for case in cases:
        content = case.content
        texts = [content.input, *(said.content for said in content.history)]
        texts += [call.result for call in content.recorded]
        read = (standing + sum(map(len, texts))) // CHARACTERS_PER_TOKEN
        if (step := prices.cost(Usage(read, written))) is None:
            return None
        usual = 1 + max(len(content.recorded), bool(snapshot.tools))
        total += step * round(steps_of.get(case.pk) or usual)
    return total
