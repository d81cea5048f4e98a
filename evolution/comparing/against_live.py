"""A snapshot against the live version, from the evaluations that still hold for each."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

from django.db import transaction
from django.utils.translation import gettext as _

from agents.checks import blocking_problems
from agents.models import Agent, AgentVersion
from agents.publishing import lock_agent
from agents.snapshot import Snapshot
from config.accounts.caller import Caller
from config.accounts.models import User
from evolution.access import require_evaluator
from evolution.comparing.pairs import Marker, Side
from evolution.evaluation.callers import caller_for
from evolution.evaluation.estimates import estimate_for
from evolution.evaluation.reuse import conditions_of
from evolution.evaluation.running import start_evaluation
from evolution.judging.scores import score_of
from evolution.models import CaseResult, EvalCase, EvalSettings, Evaluation

GUARDED_TIERS = (EvalCase.Tier.CORE, EvalCase.Tier.HIDDEN)


def current_results(
    agent: Agent, snapshot: Snapshot, cases: Sequence[EvalCase]
) -> dict[int, CaseResult]:
    """By case, the newest from an evaluation of this very snapshot under today's conditions.

    One that still lacks its verdict displaces none that has a score. A failure needs no verdict.
    """
    evaluations = agent.evaluations.filter(digest=snapshot.digest)
    starters = set(evaluations.values_list("started_by", flat=True))
    if not starters or blocking_problems(snapshot):
        return {}
    users = User.objects.in_bulk(starters - {None})
    held = [conditions_of(agent, snapshot, caller_for(agent, users.get(pk))) for pk in starters]
    by_id, settings = {case.pk: case for case in cases}, EvalSettings.of(agent)
    found: dict[int, CaseResult] = {}
    scored: dict[int, CaseResult] = {}
    keys = {case.pk: {each.key_of(case) for each in held} for case in cases}
    made = Evaluation.results.through.objects.filter(evaluation__in=evaluations)
    for result in CaseResult.objects.filter(pk__in=made.values("caseresult")).order_by("pk"):
        has_same_skills = result.skills.items() <= held[0].skills.items()
        if has_same_skills and result.key in keys.get(result.case_id, ()):
            result.case = by_id[result.case_id]
            found[result.case_id] = result
            if settings.small_judge_id and score_of(result, settings) is not None:
                scored[result.case_id] = result
    return found | scored


class Comparison:
    def __init__(
        self, agent: Agent, snapshot: Snapshot, tiers: Sequence[str] = EvalCase.Tier.values
    ) -> None:
        self.agent, self.snapshot, self._marker = agent, snapshot, Marker(agent)
        live = agent.current_version
        # One that can no longer run must not stand in the way of its own repair.
        self.live = live if live and not blocking_problems(live.snapshot) else None
        cases = list(agent.eval_cases.filter(tier__in=tiers))
        before = current_results(agent, self.live.snapshot, cases) if self.live else {}
        self.pairs = self._marker.pairs(cases, before, current_results(agent, snapshot, cases))

    def _is_wanting(self, side: Side | None) -> bool:
        """With no judge, a case without checks can never have a score."""
        return side is None or (side.score is None and self._marker.marking.has_judge)

    def missing(
        self, tiers: Sequence[str]
    ) -> Iterator[tuple[Snapshot, AgentVersion | None, list[EvalCase]]]:
        """Each side that has cases left to run or to judge."""
        pairs = [pair for pair in self.pairs if pair.case.tier in tiers]
        if self.live and (cases := [p.case for p in pairs if self._is_wanting(p.live)]):
            yield self.live.snapshot, self.live, cases
        is_live = self.live is not None and self.live.digest == self.snapshot.digest
        if not is_live and (cases := [p.case for p in pairs if self._is_wanting(p.new)]):
            yield self.snapshot, None, cases

    def cost_of_missing(self, tiers: Sequence[str], actor: Caller) -> Decimal | None:
        costs = [
            estimate_for(self.agent, snapshot, cases, actor, is_judged=True).cost
            for snapshot, _version, cases in self.missing(tiers)
        ]
        return None if None in costs else sum(filter(None, costs), Decimal(0))

    def under_way(self) -> list[Evaluation]:
        digests = [self.snapshot.digest, *([self.live.digest] if self.live else [])]
        rows = self.agent.evaluations.filter(digest__in=digests, due_at__isnull=False, halt="")
        return list(rows.defer("content"))


@transaction.atomic
def start_missing(
    agent: Agent, snapshot: Snapshot, tiers: Sequence[str], *, actor: Caller
) -> list[Evaluation]:
    """What is already under way is not started again."""
    require_evaluator(agent, actor)
    comparison = Comparison(lock_agent(agent.pk), snapshot, tiers)
    judged = [each for each in comparison.under_way() if each.is_judged]
    coming = {(each.digest, pk) for each in judged for pk in each.case_ids}
    started = []
    for side, version, cases in comparison.missing(tiers):
        digest = side.digest
        if left := {case.tier for case in cases if (digest, case.pk) not in coming}:
            started.append(
                start_evaluation(agent, snapshot=side, version=version, tiers=left, actor=actor)
            )
    return started


def default_tiers(agent: Agent) -> Sequence[str]:
    has_guarded = agent.eval_cases.filter(tier__in=GUARDED_TIERS).exists()
    return GUARDED_TIERS if has_guarded else [EvalCase.Tier.EXTENDED]


def why_not_compared(comparison: Comparison) -> str:
    if comparison.live:
        return ""
    if comparison.agent.current_version:
        return _("The live version can no longer run, so there is nothing to compare with.")
    return _("There is no live version to compare with.")
