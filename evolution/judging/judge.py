"""Getting verdicts: from the small judge, or from the larger where its runs disagree."""

import asyncio
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from agents.llm.wire import Usage
from config.core import exact_json
from config.core.outbound import run_apart
from evolution.evaluation.shapes import Verdict
from evolution.judging.asking import BRIEF, RUNS, Scores, asking_for, means_of, route_of_judge
from evolution.judging.rubric import JUDGED
from evolution.judging.scores import current_basis, is_current
from evolution.judging.transcripts import (
    Transcript,
    masked_kinds,
    new_mask,
    transcript_of_case,
    transcript_of_result,
)
from evolution.models import CaseResult, EvalCase, EvalSettings

DISAGREEMENT = 2
"""Points between two runs, in any one dimension."""
MAX_REMARK_LENGTH = 1000

CHARACTERS_PER_TOKEN = 4
USUAL_ANSWER_TOKENS = 300
USUAL_VERDICT_TOKENS = 80
USUAL_SHARE_PASSED_ON = Decimal("0.2")


def judge_results(settings: EvalSettings, results: Sequence[CaseResult]) -> Decimal:
    """Fill and save each verdict that is missing or not current, and return the known cost.

    A judge's failure leaves None. It waits on models: hold no transaction.
    """
    wanted = [each for each in results if not each.error and not is_current(each.verdict, settings)]
    if not settings.small_judge or not wanted:
        return Decimal(0)
    verdicts, cost = judge_transcripts(settings, [transcript_of_result(each) for each in wanted])
    for result, verdict in zip(wanted, verdicts, strict=True):
        result.verdict = verdict.model_dump() if verdict else None
    # A failure is not written: another evaluation may have judged the same result meanwhile.
    CaseResult.objects.bulk_update([each for each in wanted if each.verdict], ["verdict"], 200)
    return cost


def judge_transcripts(
    settings: EvalSettings, transcripts: Sequence[Transcript]
) -> tuple[list[Verdict | None], Decimal]:
    assert settings.small_judge
    small = route_of_judge(settings.small_judge.name)
    large = route_of_judge(settings.large_judge.name) if settings.large_judge else None
    basis, kinds = current_basis(settings), masked_kinds(settings.agent)
    given = [each.as_data(new_mask(kinds, settings.agent_id)) for each in transcripts]

    async def judge(data: dict[str, Any]) -> Verdict | None:
        name, runs = small.name, await asker.runs(small, data)
        if runs and large and _disagree(runs):
            name, runs = large.name, await asker.runs(large, data)
        if not runs:
            return None
        return Verdict(judge=name, remark=_remark(runs), basis=basis, **means_of(runs))

    async def judge_all() -> list[Verdict | None]:
        return await asyncio.gather(*map(judge, given))

    with asking_for(settings.agent_id, *filter(None, (small, large))) as asker:
        return run_apart(judge_all()), asker.cost


def _disagree(runs: list[Scores]) -> bool:
    scales = ([getattr(run, name) for run in runs] for name in JUDGED)
    return any(max(scores) - min(scores) >= DISAGREEMENT for scores in scales)


def _remark(runs: list[Scores]) -> str:
    """That of the run in the middle."""
    ranked = sorted(runs, key=lambda run: sum(getattr(run, name) for name in JUDGED))
    return ranked[len(runs) // 2].remark.replace("\0", "")[:MAX_REMARK_LENGTH]


def estimate_cost(settings: EvalSettings, cases: Sequence[EvalCase]) -> Decimal | None:
    """None if a judge has no price."""
    total = Decimal(0)
    if not settings.small_judge:
        return total
    usages = [Usage(_tokens_to_read(case), USUAL_VERDICT_TOKENS) for case in cases]
    for judge, share in (settings.small_judge, 1), (settings.large_judge, USUAL_SHARE_PASSED_ON):
        if judge:
            costs = list(map(route_of_judge(judge.name).prices.cost, usages))
            if None in costs:
                return None
            total += sum(filter(None, costs), Decimal(0)) * RUNS * share
    return total


def _tokens_to_read(case: EvalCase) -> int:
    content = case.content
    calls = [{**dict(call), "state": "succeeded"} for call in content.recorded]
    data = exact_json.dumps(transcript_of_case(content, calls, "").as_data(str))
    return (len(BRIEF) + len(data)) // CHARACTERS_PER_TOKEN + USUAL_ANSWER_TOKENS
