import pytest

from sessions.models import Feedback, RunSummary
from sessions.outcomes.summaries import summarise_again, summarise_runs
from tests.support.api import pay
from tests.support.environment import eventually


def outcome_is(run, outcome):
    def summary():
        summarise_runs()
        return RunSummary.objects.filter(pk=run["id"], outcome=outcome).first()

    return eventually(summary)


def test_a_run_is_summed_up(agent, requester):
    summary = outcome_is(requester.ask('call balance {"account": "1"}'), "success")

    assert (summary.input_tokens, summary.output_tokens, summary.tool_calls) == (22, 4, 1)


def test_the_label_follows_the_run(agent, requester):
    run = requester.ask(pay())
    assert outcome_is(run, "open").status == "waiting"

    requester.reject(run["approvals"][0])

    assert outcome_is(run, "rejected").rejections == 1


def test_failures_cancels_and_retries(agent, requester, model):
    model.will_fail(400)
    failed, stopped = requester.ask("Hello"), requester.ask(pay())
    requester.post(f"/runs/{stopped['id']}/cancel")
    first = requester.ask("What is the balance of 1001?", session="s")
    outcome_is(first, "success")
    second = requester.ask("what is the  balance of 1001?", session="s")

    expected = [(failed, "failed"), (stopped, "cancelled"), (first, "retried"), (second, "success")]
    assert all(outcome_is(*each) for each in expected)


def test_a_tool_failure_counts_unless_it_was_mended(agent, requester, model):
    model.will_call(("ledger__balance", {}))
    unmended = requester.ask("Hello")
    model.will_call(("ledger__balance", {}))
    model.will_call(("ledger__balance", {"account": "1"}))

    assert outcome_is(requester.ask("Hello"), "success").tool_failures == 1
    assert outcome_is(unmended, "tool_failed")


@pytest.mark.parametrize(
    ("said", "outcome"),
    [({"liked": False}, "disliked"), ({"rating": 2}, "disliked"), ({"rating": 4}, "success")],
)
def test_what_the_user_says_counts(agent, requester, said, outcome):
    run = requester.ask("Hello")
    Feedback.objects.create(run_id=run["id"], **said)
    summarise_again(run["id"])

    assert outcome_is(run, outcome)
