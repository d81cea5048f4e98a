"""Many cases at once, on an event loop of their own, within a budget."""

import asyncio
from collections import deque
from collections.abc import Sequence
from decimal import Decimal

from django.db import transaction
from django.utils.translation import gettext as _

from agents.checks import blocking_problems
from agents.models import Agent
from agents.snapshot import Snapshot
from config.accounts.caller import Caller
from config.core.database import in_database
from config.core.errors import Problems
from config.core.outbound import run_apart
from evolution.evaluation.replaying import LiveReads
from evolution.evaluation.reuse import conditions_of
from evolution.evaluation.trying import Setting, Tried, forget_rehearsals, try_case
from evolution.models import CaseResult, EvalCase

CASES_AT_ONCE = 16
CASES_PER_ROUND = 200
GIVE_UP_AFTER = 20
"""Outages in a row. A thousand cases must not each wait for a provider that is down."""


class Rounds:
    """Finds or makes results for one snapshot. Hold no transaction: it waits on models."""

    def __init__(
        self,
        agent: Agent,
        snapshot: Snapshot,
        caller: Caller,
        session_prefix: str,
        *,
        may_reuse: bool = True,
        budget: Decimal | None = None,
        spent: Decimal = Decimal(0),
    ) -> None:
        self._agent, self._snapshot, self._caller = agent, snapshot, caller
        self._session_prefix, self._may_reuse = session_prefix, may_reuse
        self.budget, self.spent = budget, spent
        self.outage = ""
        self.cost_is_unknown = False
        self._outages_in_a_row = 0
        self._dearest: Decimal | None = None

    @property
    def is_budget_spent(self) -> bool:
        return self.budget is not None and (self.spent >= self.budget or self.cost_is_unknown)

    def should_stop(self) -> bool:
        return self.is_budget_spent or self._outages_in_a_row >= GIVE_UP_AFTER

    def note(self, results: Sequence[CaseResult], cost: Decimal, *, reused: bool = False) -> None:
        """Called in the transaction that stores a result."""

    def results_for(self, cases: Sequence[EvalCase]) -> dict[int, CaseResult]:
        """By case. One that met an outage, or was not reached, has none."""
        if problems := blocking_problems(self._snapshot):
            raise Problems(problems)
        conditions = conditions_of(self._agent, self._snapshot, self._caller)
        found = conditions.reusable(cases) if self._may_reuse else {}
        with transaction.atomic():
            self.note(list(found.values()), Decimal(0), reused=True)
        if not (waiting := deque(case for case in cases if case.pk not in found)):
            return found
        setting = Setting(
            self._agent, self._snapshot, self._caller, conditions, self._session_prefix
        )
        try:
            made = run_apart(self._try_all(setting, waiting))
        finally:
            forget_rehearsals(self._agent, self._session_prefix)
        if conditions_of(self._agent, self._snapshot, self._caller) != conditions:
            # Something live changed meanwhile, so nobody knows what these depend on.
            CaseResult.objects.filter(pk__in=[result.pk for result in made]).update(key="")
        return found | {result.case_id: result for result in made}

    def _has_room_beside(self, under_way: int) -> bool:
        """Each case under way is counted as the dearest so far."""
        if self.budget is None or not under_way:
            return under_way < CASES_AT_ONCE
        if self._dearest is None or under_way >= CASES_AT_ONCE:
            return False
        return self.spent + under_way * self._dearest < self.budget

    async def _try_all(self, setting: Setting, waiting: deque[EvalCase]) -> list[CaseResult]:
        live, made = LiveReads(), []
        under_way: set[asyncio.Task[None]] = set()

        async def try_one(case: EvalCase) -> None:
            tried = await try_case(setting, case, live)
            if await in_database(self._store, tried) and tried.result:
                made.append(tried.result)
            self._count(tried)

        while True:
            while waiting and not self.should_stop() and self._has_room_beside(len(under_way)):
                under_way.add(asyncio.create_task(try_one(waiting.popleft())))
            if not under_way:
                return made
            ended, under_way = await asyncio.wait(under_way, return_when=asyncio.FIRST_COMPLETED)
            for task in ended:
                task.result()

    @transaction.atomic
    def _store(self, tried: Tried) -> bool:
        """False if there is no result, or its case has been deleted meanwhile."""
        result, cases = tried.result, EvalCase.objects.select_for_update(no_key=True)
        kept = [result] if result and cases.filter(pk=result.case_id).exists() else []
        self.note(CaseResult.objects.bulk_create(kept), tried.cost or Decimal(0))
        return bool(kept)

    def _count(self, tried: Tried) -> None:
        self.spent += tried.cost or 0
        self.cost_is_unknown |= tried.cost is None
        self.outage = tried.outage or self.outage
        self._outages_in_a_row = self._outages_in_a_row + 1 if tried.outage else 0
        if tried.result and tried.cost is not None:
            self._dearest = max(self._dearest or tried.cost, tried.cost)


def why_over_budget(rounds: Rounds) -> str:
    if rounds.cost_is_unknown:
        return _("The cost of a run is unknown, so the budget cannot be kept. Resume with none.")
    return _("The budget is spent.")
