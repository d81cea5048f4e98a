from datetime import timedelta

import pytest
from django.utils import timezone

from sessions.approvals.expiring import expire_overdue_calls
from sessions.models import RejectionCase, ToolCall
from tests.files.steps import upload
from tests.long_work.test_subagents import hand
from tests.support import builders
from tests.support.api import pay
from tests.support.business import add_kind, grant

REASON = "Two negative bills are unresolved"


@pytest.fixture(autouse=True)
def by_payee(agent):
    builders.change(builders.tool("ledger.pay"), case_key="payee")


@pytest.fixture
def rejected(requester):
    run = requester.ask(pay(900, "Acme Ltd"))
    requester.reject(run["approvals"][0], REASON)
    return requester.finished(run)


def insist(client, model, payee="ACME  ltd", **fields):
    for _ in range(2):
        model.will_call(("ledger__pay", {"payee": payee, "amount": 5}))
    return client.ask("Pay them", **fields)


def test_a_colleague_is_shown_the_case_and_approval_closes_it(agent, rejected, api, model, ledger):
    builders.add_rule(agent, "none")
    builders.publish(agent)
    colleague = api("colleague")

    run = insist(colleague, model)

    assert [call["status"] for call in run["calls"]] == ["returned", "pending"]
    assert REASON in model.last_results[0]
    assert "900" not in model.last_results[0]
    assert "requester" not in model.last_results[0]
    [approval] = run["approvals"]
    [case] = approval["earlier_cases"]
    assert (case["key"], case["reason"], sorted(case)) == (
        "Acme Ltd",
        REASON,
        ["date", "key", "reason"],
    )
    assert ledger.paid == []

    colleague.approve(approval)
    colleague.finished(run)
    assert colleague.ask(pay(6, "Acme Ltd"))["calls"][0]["status"] == "succeeded"


def test_the_conversation_that_was_rejected_knows_already(rejected, requester):
    run = requester.ask(pay(800, "Acme Ltd"), session=rejected["session"])

    assert [call["status"] for call in run["calls"]] == ["pending"]
    assert run["approvals"][0]["earlier_cases"][0]["reason"] == REASON


def test_other_subjects_and_other_agents_are_untouched(agent, rejected, requester):
    server = builders.tool("ledger.pay").server
    builders.publish(builders.draft_agent(agent.model, server, slug="other"))

    runs = requester.ask(pay(1, "Zenith")), requester.ask(pay(1, "Acme Ltd"), agent="other")

    assert [run["approvals"][0]["earlier_cases"] for run in runs] == [[], []]


def test_expiry_and_withdrawal_make_no_case(requester):
    withdrawn, expired = requester.ask(pay(1)), requester.ask(pay(2))
    requester.post(f"/approvals/{withdrawn['approvals'][0]['id']}/withdraw")
    ToolCall.objects.filter(state="pending").update(expires_at=timezone.now() - timedelta(days=1))
    expire_overdue_calls()

    assert requester.finished(expired)["calls"][0]["status"] == "expired"
    assert not RejectionCase.objects.exists()


def test_an_approval_of_an_earlier_request_closes_nothing(requester):
    earlier, later = requester.ask(pay(1)), requester.ask(pay(2))
    requester.reject(later["approvals"][0], REASON)
    requester.approve(earlier["approvals"][0])

    assert RejectionCase.objects.get().closed_by is None


def test_one_row_with_a_case_sends_its_batch_back(rejected, api, model):
    colleague, content = api("colleague"), b"payee,amount\nZenith,1\nacme ltd,2\n"
    mapping = {"payee": "payee", "amount": "amount"}
    for _ in range(2):
        asked = {"tool": "ledger__pay", "sql": "FROM list", "arguments": mapping}
        model.will_call(("call_for_each_row", asked))

    run = colleague.ask("Pay these", files=[upload(colleague, "list.csv", content)])

    assert [call["status"] for call in run["calls"]] == ["returned", "running"]
    rows = colleague.get("/approvals").json()["results"]
    assert {row["row"]: len(row["earlier_cases"]) for row in rows} == {2: 0, 3: 1}


def test_a_case_stays_within_its_data_scope(api, model):
    kind = add_kind(on=[("ledger.pay", "memo")])
    grant(kind, "germany", "DE01")
    grant(kind, "france", "FR01")

    def ask(client, entity):
        model.will_call(("ledger__pay", {"payee": "Acme", "amount": 1, "memo": entity}))
        return client.ask("Pay")

    run = ask(german := api("requester", "germany"), "DE01")
    german.reject(run["approvals"][0], REASON)
    german.finished(run)

    assert ask(api("colleague1", "france"), "FR01")["approvals"][0]["earlier_cases"] == []
    assert ask(api("colleague2", "germany"), "DE01")["calls"][0]["status"] == "returned"


def test_a_call_that_is_already_waiting_shows_a_new_case(requester, api):
    colleague = api("colleague")
    [waiting], [first] = colleague.ask(pay(1))["approvals"], requester.ask(pay(2))["approvals"]

    requester.reject(first, REASON)

    assert [case["reason"] for case in colleague.approval(waiting)["earlier_cases"]] == [REASON]


def test_a_call_three_agents_down_shows_a_new_case_of_each_agent_above(agent, requester, api):
    server, below = builders.tool("ledger.pay").server, None
    for slug in ["third", "second", "first", "top"]:
        each = builders.draft_agent(agent.model, server, slug=slug)
        if below:
            each.subagents.create(name="payer", description="Pays", published=below)
        builders.publish(below := each)
    colleague = api("colleague")
    [waiting] = colleague.ask(hand(hand(hand(pay(1)))), agent="top")["approvals"]

    requester.reject(requester.ask(pay(2), agent="first")["approvals"][0], REASON)

    assert [case["reason"] for case in colleague.approval(waiting)["earlier_cases"]] == [REASON]


@pytest.mark.parametrize("is_rejected_inside", [True, False])
def test_a_case_crosses_a_published_sub_agent(agent, requester, is_rejected_inside):
    other = builders.draft_agent(agent.model, builders.tool("ledger.pay").server, slug="payer")
    builders.publish(other)
    agent.subagents.create(name="payer", description="Pays", published=other)
    builders.publish(agent)
    first, second = (hand(pay(1)), pay(2)) if is_rejected_inside else (pay(1), hand(pay(2)))
    run = requester.ask(first)
    requester.reject(run["approvals"][0], REASON)
    requester.finished(run)

    assert requester.ask(second)["calls"][-1]["status"] == "returned"
