"""The results of the live version and of a new one, case by case, and what they add up to."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from django.utils.translation import gettext_lazy as _
from pydantic import BaseModel, Field

from agents.models import Agent
from config.accounts.caller import Caller
from config.core import audit
from evolution.access import visible_cases
from evolution.comparing.statistics import Difference, difference_of
from evolution.evaluation.reports import Marking, Outcome, ShownResult
from evolution.judging.scores import score_of
from evolution.models import CaseResult, EvalCase, EvalSettings, Evaluation

MAX_SHOWN = 50
VERDICTS = {"better": _("Better"), "worse": _("Worse"), "cannot_tell": _("Cannot tell")}
GROUPS = {**dict(EvalCase.Tier.choices), "all": _("All"), "visible": _("Tuned on")}


@dataclass(frozen=True, slots=True)
class Side:
    result: CaseResult
    score: float | None
    outcome: Outcome


@dataclass(frozen=True, slots=True)
class Pair:
    case: EvalCase
    live: Side | None
    new: Side | None

    @property
    def scores(self) -> tuple[float, float] | None:
        live, new = (side.score if side else None for side in (self.live, self.new))
        return None if live is None or new is None else (live, new)

    @property
    def change(self) -> float:
        return self.scores[1] - self.scores[0] if self.scores else 0

    @property
    def is_regression(self) -> bool:
        return self._outcomes == ["passed", "failed"]

    @property
    def is_fix(self) -> bool:
        return self._outcomes == ["failed", "passed"]

    @property
    def _outcomes(self) -> list[Outcome]:
        return [side.outcome for side in (self.live, self.new) if side]


class Marker:
    """Scores by today's judges and weights, so that both sides are measured alike."""

    def __init__(self, agent: Agent) -> None:
        self.settings = EvalSettings.of(agent)
        self.marking = Marking(Evaluation(agent=agent, is_judged=True))

    def side(self, result: CaseResult | None) -> Side | None:
        if result is None:
            return None
        return Side(result, score_of(result, self.settings), self.marking.outcome(result))

    def pairs(
        self, cases: Iterable[EvalCase], live: dict[int, CaseResult], new: dict[int, CaseResult]
    ) -> list[Pair]:
        return [Pair(c, self.side(live.get(c.pk)), self.side(new.get(c.pk))) for c in cases]


class PairedTotals(Difference):
    group: str = Field(description="A tier, `all`, or `visible` for what a proposal was tuned on.")
    pairs: int
    dropped: int = Field(description="Cases that lack a score on either side.")
    live_mean: float | None
    new_mean: float | None
    regressions: int = Field(description="Cases that passed and now fail.")
    fixes: int

    @property
    def label(self) -> str:
        return str(GROUPS[self.group])

    @property
    def verdict_label(self) -> str:
        return str(VERDICTS[self.verdict])


def totals_of(group: str, pairs: Sequence[Pair]) -> PairedTotals:
    scores = [both for pair in pairs if (both := pair.scores)]
    return PairedTotals(
        **dict(difference_of([new - live for live, new in scores])),
        group=group,
        pairs=len(scores),
        dropped=len(pairs) - len(scores),
        live_mean=fmean(live for live, _new in scores) if scores else None,
        new_mean=fmean(new for _live, new in scores) if scores else None,
        regressions=sum(pair.is_regression for pair in pairs),
        fixes=sum(pair.is_fix for pair in pairs),
    )


def totals_by_tier(pairs: Sequence[Pair]) -> list[PairedTotals]:
    tiers = {tier: [p for p in pairs if p.case.tier == tier] for tier in EvalCase.Tier.values}
    rows = [totals_of(tier, some) for tier, some in tiers.items() if some]
    return [*rows, totals_of("all", pairs)] if len(rows) > 1 else rows


class ShownPair(BaseModel):
    kind: Literal["regression", "fix", "other"]
    live_score: float | None
    new_score: float | None
    live: ShownResult
    new: ShownResult


def read_pairs(agent: Agent, pairs: Iterable[Pair], viewer: Caller) -> list[ShownPair]:
    """Regressions, then other losses, then gains. Never a hidden case, whoever asks."""
    readable = visible_cases(agent, viewer).exclude(tier=EvalCase.Tier.HIDDEN)
    owners = dict(readable.values_list("pk", "source_run__user"))
    whole = [pair for pair in pairs if pair.live and pair.new and pair.case.pk in owners]
    whole.sort(key=lambda p: (not p.is_regression, p.change >= 0, -abs(p.change), p.case.pk))
    del whole[MAX_SHOWN:]
    if of_others := [p.case.pk for p in whole if owners[p.case.pk] not in (None, viewer.id)]:
        audit.record("comparison.read", agent, actor=viewer.username, details={"cases": of_others})
    marking = Marker(agent).marking
    return [
        ShownPair(
            kind="regression" if pair.is_regression else "fix" if pair.is_fix else "other",
            live_score=pair.live.score,
            new_score=pair.new.score,
            live=marking.shown(pair.live.result),
            new=marking.shown(pair.new.result),
        )
        for pair in whole
        if pair.live and pair.new
    ]
