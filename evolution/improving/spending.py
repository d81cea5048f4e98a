"""All that a proposal spends goes through here, where its budget and a cancel are obeyed."""

from collections.abc import Sequence
from datetime import timedelta
from decimal import Decimal

from django.db.models import F, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.llm.budgets.tabs import Purpose, Tab
from agents.llm.once import ask_once
from config.accounts.caller import Caller
from config.core.chunks import in_chunks
from config.core.jobs import JobFailed, NotYet, worker_is_stopping
from evolution.evaluation.rounds import CASES_AT_ONCE, Rounds
from evolution.evaluation.trying import forget_rehearsals
from evolution.improving.texts import on_trial
from evolution.judging.judge import judge_results
from evolution.models import CaseResult, EvalCase, EvalSettings, Proposal

SHARE_FOR_SEARCH = Decimal("0.5")
"""Of the money and of the time. The rest is kept for the hidden check."""
MARGIN = timedelta(minutes=10)
"""Before another worker may take the job."""
MAX_WRITTEN_TOKENS = 8000


class Spent(Exception):
    """The money, the evaluations or the time."""


class Purse:
    """For the stage that the proposal is at."""

    def __init__(self, proposal: Proposal, caller: Caller) -> None:
        self._proposal, self._caller = proposal, caller
        self._settings = EvalSettings.of(proposal.agent)
        self._is_search = proposal.standing == Proposal.Standing.SEARCHING
        share = SHARE_FOR_SEARCH if self._is_search else Decimal(1)
        self._limit = None if proposal.budget is None else proposal.budget * share
        assert proposal.due_at
        kept = timedelta(seconds=proposal.TIME_LIMIT_SECONDS * float(1 - share))
        self._ends_at = proposal.due_at - max(kept, MARGIN)
        self._cost_is_unknown = False
        self._prefix = f"evaluation-proposal-{proposal.pk}-"
        forget_rehearsals(proposal.agent, self._prefix)  # Those of a worker that died.

    def require_room(self) -> None:
        if not still_ours(self._proposal).exists():
            raise JobFailed("", final=True)
        if worker_is_stopping():
            raise NotYet
        if self._limit is not None and self._cost_is_unknown:
            raise JobFailed(_("A cost is unknown, so the budget cannot be kept."), final=True)
        is_over = self._limit is not None and self._proposal.spent >= self._limit
        if is_over or timezone.now() >= self._ends_at:
            raise Spent

    def _pay(self, cost: Decimal | None, evaluations: int = 0) -> None:
        self._cost_is_unknown |= cost is None
        Proposal.objects.filter(pk=self._proposal.pk).update(
            spent=F("spent") + (cost or 0), evaluations=F("evaluations") + evaluations
        )
        self._proposal.refresh_from_db(fields=["spent", "evaluations"])

    def write(self, prompt: str) -> str:
        self.require_room()
        asked = [{"role": "user", "content": prompt}]
        tab = Tab.of_agent(self._proposal.agent_id, Purpose.IMPROVEMENT)
        reply = ask_once(self._proposal.writer, asked, max_tokens=MAX_WRITTEN_TOKENS, tab=tab)
        self._pay(reply.cost)
        return reply.text

    def evaluate(self, text: str, cases: Sequence[EvalCase]) -> dict[int, CaseResult]:
        """A result for each case, by its id."""
        proposal, found = self._proposal, dict[int, CaseResult]()
        if self._is_search and proposal.evaluations + len(cases) > proposal.max_evaluations:
            raise Spent
        with on_trial(proposal, text) as snapshot:
            rounds = _Counted(
                proposal.agent, snapshot, self._caller, self._prefix, budget=self._limit
            )
            for some in in_chunks(cases, CASES_AT_ONCE):
                found |= self._some(rounds, some)
        return found

    def _some(self, rounds: "_Counted", cases: Sequence[EvalCase]) -> dict[int, CaseResult]:
        self.require_room()
        rounds.spent, rounds.made = self._proposal.spent, 0
        try:
            found = rounds.results_for(cases)
        finally:
            self._pay(rounds.spent - self._proposal.spent, rounds.made if self._is_search else 0)
        self._cost_is_unknown |= rounds.cost_is_unknown
        if len(found) < len(cases):
            self.require_room()
            # Not the outage's own words, which may quote a hidden case.
            raise JobFailed(_("Some cases could not be run. A model or a tool may be down."))
        results = list(found.values()) if self._settings.small_judge else []
        for some in in_chunks(results, CASES_AT_ONCE if self._limit is None else 2):
            self.require_room()
            self._pay(judge_results(self._settings, some))
        return found


class _Counted(Rounds):
    made = 0

    def note(self, results: Sequence[CaseResult], cost: Decimal, *, reused: bool = False) -> None:
        self.made += 0 if reused else len(results)


def still_ours(proposal: Proposal) -> QuerySet[Proposal]:
    """Empty once it is cancelled, or another worker has it."""
    rows = Proposal.objects.filter(pk=proposal.pk, attempts=proposal.attempts)
    return rows.filter(standing__in=Proposal.UNDER_WAY)
