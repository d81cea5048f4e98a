"""The worker's side of an evaluation. Each result is stored as it comes, so any stop is a pause."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from django.db.models import F, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from config.core.chunks import in_chunks
from config.core.errors import Problems
from config.core.jobs import JobFailed, NotYet, heartbeat, worker_is_stopping
from evolution.evaluation.callers import caller_for, is_admitted
from evolution.evaluation.rounds import CASES_AT_ONCE, CASES_PER_ROUND, Rounds, why_over_budget
from evolution.evaluation.trying import forget_rehearsals
from evolution.judging.judge import judge_results
from evolution.judging.scores import is_current
from evolution.models import CaseResult, EvalSettings, Evaluation
from sessions.engine.leases import new_lease

State, Halt = Evaluation.State, Evaluation.Halt

RENEW_SECONDS = 2
EVALUATIONS_AT_ONCE = 3
"""Each holds a worker's thread for long, and other jobs need those too."""


class _TakenOver(Exception):
    pass


def _next_expiry() -> datetime:
    return timezone.now() + timedelta(seconds=Evaluation.TIME_LIMIT_SECONDS)


def _ours(evaluation: Evaluation) -> QuerySet[Evaluation]:
    return Evaluation.objects.filter(pk=evaluation.pk, lease=evaluation.lease)


def claim(rows: QuerySet[Evaluation]) -> Evaluation | None:
    taken = {"state": State.RUNNING, "lease": (lease := new_lease()), "due_at": _next_expiry()}
    rows.update(attempts=F("attempts") + 1, **taken)
    return Evaluation.objects.filter(lease=lease).first()


def claim_and_work(pk: Any) -> None:
    running = Evaluation.objects.filter(state=State.RUNNING, due_at__gt=timezone.now())
    if running.count() < EVALUATIONS_AT_ONCE and (ours := claim(Evaluation.due().filter(pk=pk))):
        work_on(ours)


def work_on(evaluation: Evaluation, *, tries: int | None = None) -> None:
    """For one that is claimed. With `tries`, they follow at once and no worker makes another."""
    with heartbeat(RENEW_SECONDS, lambda: _ours(evaluation).update(due_at=_next_expiry())):
        for _try in range(tries or 1):
            ending = evaluation._attempt()
            if ending["state"] != State.RETRYING:
                break
    ours = _ours(evaluation)
    if ending["state"] == State.DONE:
        ending["halt"] = ""
    elif tries or ours.exclude(halt="").exists():
        ending |= {"state": State.FAILED, "due_at": None}
    ours.update(lease="", **ending)


class _Stored(Rounds):
    """Rounds that keep an evaluation's row up to date, and hear from it of a cancel."""

    def __init__(self, evaluation: Evaluation) -> None:
        self._evaluation, self.halt = evaluation, evaluation.halt
        self.caller = caller_for(evaluation.agent, evaluation.started_by)
        prefix = f"evaluation-{evaluation.pk}-"
        forget_rehearsals(evaluation.agent, prefix)  # Those of a worker that died.
        super().__init__(
            evaluation.agent,
            evaluation.snapshot,
            self.caller,
            prefix,
            may_reuse=evaluation.may_reuse,
            budget=evaluation.budget,
            spent=evaluation.spent,
        )

    def should_stop(self) -> bool:
        return bool(self.halt) or worker_is_stopping() or super().should_stop()

    def note(self, results: Sequence[CaseResult], cost: Decimal, *, reused: bool = False) -> None:
        ours, more = _ours(self._evaluation), len(results) if reused else 0
        if not ours.update(spent=F("spent") + cost, reused=F("reused") + more):
            raise _TakenOver
        self._evaluation.results.add(*results)
        self.halt = ours.values_list("halt", flat=True).get()


def work_through(evaluation: Evaluation) -> None:
    evaluation.refresh_from_db(fields=["spent", "halt"])
    rounds = _Stored(evaluation)
    if not is_admitted(evaluation.agent, rounds.caller):
        raise JobFailed(_("%s has no access to this agent.") % rounds.caller.username, final=True)
    try:
        missing, unjudged = _go_through(evaluation, rounds)
    except _TakenOver:
        raise NotYet from None
    except Problems as problems:
        raise JobFailed(problems.message, final=True) from None
    if not missing and not unjudged:
        return
    if rounds.halt:
        raise JobFailed("", final=True)
    if rounds.is_budget_spent:
        _ours(evaluation).update(halt=Halt.BUDGET_SPENT)
        raise JobFailed(why_over_budget(rounds), final=True)
    if worker_is_stopping():
        raise NotYet
    if not missing:  # Not tried again unasked: a judge's unusable answers cost money too.
        message = _(
            "The judge gave no verdict on %(unjudged)d of %(cases)d cases. "
            "Test its model, then resume to judge only those."
        )
        counts = {"unjudged": unjudged, "cases": evaluation.results.count()}
        raise JobFailed(message % counts, final=True)
    raise JobFailed(_("Cases with no result yet: %d.") % missing + f" {rounds.outage}")


def _go_through(evaluation: Evaluation, rounds: _Stored) -> tuple[int, int]:
    """How many cases still lack a result, and how many results lack a verdict."""
    settings, missing, unjudged = EvalSettings.of(evaluation.agent), 0, 0
    for ids in in_chunks(evaluation.case_ids, CASES_PER_ROUND):
        results = evaluation.results.filter(case__in=ids)
        cases = list(evaluation.agent.eval_cases.filter(pk__in=ids).exclude(results__in=results))
        if cases and not rounds.halt:
            rounds.results_for(cases)
        lacking = evaluation.agent.eval_cases.filter(pk__in=ids).exclude(results__in=results)
        missing += lacking.count()
        if evaluation.is_judged and settings.small_judge:
            _judge(settings, list(results.select_related("case")), rounds)
            verdicts = results.filter(error="").values_list("verdict", flat=True)
            unjudged += sum(not is_current(verdict, settings) for verdict in verdicts)
    return missing, unjudged


def _judge(settings: EvalSettings, results: list[CaseResult], rounds: _Stored) -> None:
    """Under a budget, the first is judged alone, and then as many as there is room for."""
    each: Decimal | None = None
    while results and not rounds.should_stop():
        count = CASES_AT_ONCE
        if rounds.budget is not None:
            count = min(int((rounds.budget - rounds.spent) / each) + 1, count) if each else 1
        some, results = results[:count], results[count:]
        cost = judge_results(settings, some) or Decimal(0)
        each = cost / len(some) or each
        rounds.spent += cost
        rounds.note([], cost)
