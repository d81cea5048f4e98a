"""The worker's side of a proposal: search on visible cases, then one check on the hidden tier."""

from typing import Any

from django.utils.translation import gettext as _

from agents.llm.once import NoAnswer
from config.accounts.caller import Caller
from config.core import audit
from config.core.errors import Refusal
from config.core.jobs import JobFailed
from evolution.access import record_reading, require_evaluator, visible_cases
from evolution.comparing.against_live import current_results
from evolution.comparing.pairs import Marker, PairedTotals, totals_of
from evolution.comparing.statistics import FEWEST_PAIRS
from evolution.evaluation.callers import is_admitted
from evolution.improving.searching import Search
from evolution.improving.spending import Purse, Spent, still_ours
from evolution.improving.texts import end_trials, text_in
from evolution.models import EvalCase, Proposal

Standing, Tier = Proposal.Standing, EvalCase.Tier
MAX_CASES = 100
FULL_PASSES = 4
"""The evaluations must last for this many over the chosen cases."""


def work_out(proposal: Proposal) -> None:
    caller = Caller.of(proposal.started_by)
    try:
        require_evaluator(proposal.agent, caller)
        if not is_admitted(proposal.agent, caller):
            raise JobFailed(_("%s has no access to this agent.") % caller.username, final=True)
        if proposal.standing == Standing.SEARCHING:
            _search(proposal, caller)
        if proposal.standing == Standing.CHECKING:
            _check(proposal, caller)
    except Refusal as refusal:
        raise JobFailed(refusal.message, final=not isinstance(refusal, NoAnswer)) from None
    finally:
        end_trials(proposal)


def _note(proposal: Proposal, **values: Any) -> None:
    if not still_ours(proposal).update(**values):
        raise JobFailed("", final=True)
    vars(proposal).update(values)


def _chosen_cases(proposal: Proposal, caller: Caller) -> list[EvalCase]:
    """Known failures, then the skill's own, then the newest. Core cases take every third place."""
    visible = visible_cases(proposal.agent, caller).exclude(tier=Tier.HIDDEN)
    cases = list(visible.select_related("source_run").order_by("-renewed_at", "-pk"))
    known = current_results(proposal.agent, proposal.version.snapshot, cases)
    marking = Marker(proposal.agent).marking
    failed = {pk for pk, result in known.items() if marking.outcome(result) == "failed"}
    cases.sort(key=lambda case: (case.pk not in failed, case.skill != proposal.skill))
    room = min(MAX_CASES, proposal.max_evaluations // FULL_PASSES)
    core = [case for case in cases if case.tier == Tier.CORE][: room // 3]
    return list(dict.fromkeys([*core, *cases]))[:room]


def _search(proposal: Proposal, caller: Caller) -> None:
    cases = _chosen_cases(proposal, caller)
    runs = [case.source_run for case in cases if case.source_run]
    _note(proposal, conversations={str(run.session_id): run.user_id for run in runs})
    record_reading(proposal.agent, caller, runs, "proposal")
    search = Search(proposal, cases, Purse(proposal, caller))
    if best := search.best():
        text, pairs = best
        ids = [[p.live.result.pk, p.new.result.pk] for p in pairs if p.live and p.new]
        totals = [totals_of("visible", pairs).model_dump_json()]
        _note(proposal, standing=Standing.CHECKING, text=text, result_ids=ids, totals=totals)
    elif search.ran_out:
        _end(proposal, Standing.NOTHING, _("The budget ran out before a better text was found."))
    elif search.failures:
        _end(proposal, Standing.NOTHING, _("No text did better on the visible cases."))
    else:
        _end(proposal, Standing.NOTHING, _("The live version fails none of the cases tried."))


def _check(proposal: Proposal, caller: Caller) -> None:
    purse, cases = Purse(proposal, caller), list(proposal.agent.eval_cases.filter(tier=Tier.HIDDEN))
    try:
        live = purse.evaluate(text_in(proposal.version.snapshot, proposal.skill), cases)
        new = purse.evaluate(proposal.text, cases)
    except Spent:
        reason = _("The budget or the time ran out before the hidden check had ended.")
        return _end(proposal, Standing.REFUSED, reason)
    hidden = totals_of(Tier.HIDDEN, Marker(proposal.agent).pairs(cases, live, new))
    standing = Standing.READY if hidden.verdict == "better" else Standing.REFUSED
    totals = [proposal.totals[0], hidden.model_dump_json()]
    return _end(proposal, standing, _in_words(hidden), totals=totals)


def _in_words(hidden: PairedTotals) -> str:
    if hidden.verdict == "better":
        return _("It beats the live version on hidden cases, which it was not tuned on.")
    if hidden.pairs < FEWEST_PAIRS:
        return _("Too few hidden cases have a score to tell whether it is better.")
    return _("It gains on the cases that it was tuned on, but is not shown better on hidden ones.")


def _end(proposal: Proposal, standing: str, reason: str, **values: Any) -> None:
    _note(proposal, standing=standing, reason=reason, **values)
    details = {"agent": proposal.agent.slug, "standing": standing, "spent": str(proposal.spent)}
    audit.record("proposal.ended", proposal, actor=audit.SYSTEM, details=details)
