from config.core.errors import Unavailable
from evolution.evaluation.callers import caller_for
from evolution.evaluation.rounds import Rounds
from evolution.judging.judge import judge_results
from evolution.models import EvalSettings


def evaluate_cases(agent, snapshot, cases, *, user, is_judged):
    """A result for each case, in order, with no evaluation around them."""
    cases = list(cases)
    rounds = Rounds(agent, snapshot, caller_for(agent, user), "evaluation-test-")
    found = rounds.results_for(cases)
    if rounds.outage:
        raise Unavailable(rounds.outage)
    results = [found[case.pk] for case in cases]
    if is_judged:
        judge_results(EvalSettings.of(agent), results)
    return results
