"""`none`, `deny` and `after`, and the gate's first two layers, in a running server."""

from datetime import timedelta

import pytest
from django.db.models import F

from agents.models import StopSwitch
from agents.switches import lift_stop_switch, set_stop_switch
from config.core.models import AuditEntry
from sessions.models import ToolCall
from tests.support.api import events_of, pay
from tests.support.builders import (
    TRUSTED,
    add_rule,
    add_server,
    change,
    draft_agent,
    publish,
    tool,
)
from tests.support.ledger import Ledger

BALANCE = 'call balance {"account": "1"}'


@pytest.fixture
def small_payments_are_free(agent):
    add_rule(agent, "none", ("amount", "lte", 50))
    publish(agent)


@pytest.fixture
def reviewer(agent, api):
    client = api("reviewer", "compliance")
    add_rule(agent, "after", key="ledger.balance", approvers="compliance")
    publish(agent)
    return client


def test_an_automatic_write_is_sent_and_on_the_record(small_payments_are_free, requester, ledger):
    run = requester.ask(pay(50))

    assert (run["status"], run["approvals"], ledger.paid) == ("completed", [], [("Acme", 50)])
    assert AuditEntry.objects.filter(subject_id=run["calls"][0]["id"]).count() == 3
    assert requester.ask(pay(-5000))["status"] == "waiting"


def test_a_denial_gives_the_model_its_reason(agent, requester, ledger):
    add_rule(agent, "deny", ("payee", "in", ["Acme"]), reason="Acme is under dispute.")
    publish(agent)

    run = requester.ask(pay())

    assert (run["calls"][0]["status"], run["approvals"], ledger.calls) == ("denied", [], [])
    assert "Acme is under dispute." in run["output"]


def test_nobody_but_the_reviewer_sees_a_result_until_it_is_accepted(reviewer, requester, model):
    streamed = requester.agui(BALANCE)
    run = requester.run({"id": streamed.headers["X-Run-Id"]})
    [approval] = run["approvals"]
    with requester.events(run) as response:
        replayed = list(events_of(response))
    seen = [streamed.text, run, replayed, requester.get("/approvals").text, model.requests]

    assert (run["status"], approval["review"]) == ("waiting", "pending")
    assert "1200.50" not in str(seen)
    assert requester.approve(approval).status_code == 403
    assert reviewer.approval(approval)["result"] == "account 1 holds 1200.50"

    reviewer.approve(approval)
    assert requester.finished(run)["output"] == "The tool said: account 1 holds 1200.50"


@pytest.mark.parametrize("ending", ["withheld", "expired", "cancelled"])
def test_a_result_that_is_not_accepted_is_never_shown(reviewer, requester, model, ending):
    run = requester.ask(BALANCE, session="s1")
    [approval] = run["approvals"]

    if ending == "withheld":
        reviewer.reject(approval, "Restricted account")
    elif ending == "expired":
        ToolCall.objects.update(expires_at=F("created_at"))
    else:
        requester.post(f"/runs/{run['id']}/cancel")

    assert reviewer.approve(approval).status_code == 409
    seen = [requester.finished(run), requester.ask("Well?", session="s1"), model.requests]
    assert "1200.50" not in str([*seen, requester.approval(approval)])
    assert model.last_results[0].startswith("The call was run, but its result is withheld.")


def test_a_write_equal_to_a_recent_one_needs_approval_from_whichever_agent(
    agent, requester, ledger
):
    other = draft_agent(agent.model, tool("ledger.pay").server, slug="other")
    for each in (agent, other):
        add_rule(each, "none")
        publish(each)
    requester.ask(pay(50))

    again = requester.ask('call pay {"amount": 50.00, "payee": "Acme", "memo": ""}', agent="other")

    assert again["approvals"][0]["reason"] == "An equal write was sent in the last 24 hours."
    requester.reject(again["approvals"][0])
    ToolCall.objects.update(sent_at=F("sent_at") - timedelta(hours=24))
    assert requester.ask(pay(50))["status"] == "completed"
    assert len(ledger.paid) == 2


def test_the_second_of_two_equal_writes_in_a_turn_waits(small_payments_are_free, requester, ledger):
    run = requester.ask(f"{pay(50)}\n{pay(50)}")

    assert [call["status"] for call in run["calls"]] == ["succeeded", "pending"]
    assert len(ledger.paid) == 1


def test_a_twin_of_a_write_that_still_waits_says_so(agent, api, requester):
    first, second = (client.ask(pay())["approvals"][0] for client in (requester, api("colleague")))

    assert ["An equal write" in each["reason"] for each in (first, second)] == [False, True]


def test_no_agent_can_go_below_a_catalogue_rule(small_payments_are_free, api, requester):
    api("officer", "compliance")
    add_rule(None, "before", ("payee", "eq", "Acme"), approvers="compliance")

    [approval] = requester.ask(pay(1))["approvals"]

    assert approval["approvers"] == [{"group": "compliance", "quorum": 1}]
    assert requester.ask(pay(1, "Other"))["status"] == "completed"


def test_a_rule_guards_one_of_two_servers_that_offer_the_same_tool(agent, requester, ledger):
    with Ledger() as rehearsal_ledger:
        add_server(rehearsal_ledger.url, "erp-test")
        agent.tool_bindings.create(tool=tool("erp-test.pay"), mode="none")
        publish(agent)

        on_test = requester.ask(pay().replace("pay ", "erp-test__pay ", 1))
        on_live = requester.ask(pay().replace("pay ", "ledger__pay ", 1))

        assert (on_test["status"], rehearsal_ledger.paid) == ("completed", [("Acme", 100)])
        assert (on_live["status"], ledger.paid) == ("waiting", [])


@pytest.mark.parametrize(
    ("scope", "target", "reads_go_on"),
    [("all_writes", "", True), ("tool", "ledger.pay", True), ("server", "ledger", False)],
)
def test_a_stop_switch_denies_the_next_call(
    small_payments_are_free, requester, ledger, scope, target, reads_go_on
):
    requester.ask(pay(1))
    switch = set_stop_switch(scope, target, reason="Bank outage", actor=TRUSTED)

    assert "A stop switch is on: Bank outage" in requester.ask(pay(2))["output"]
    assert (requester.ask(BALANCE)["calls"][0]["status"] == "succeeded") is reads_go_on

    lift_stop_switch(switch, actor=TRUSTED)
    requester.ask(pay(3))
    assert ledger.paid == [("Acme", 1), ("Acme", 3)]


def test_a_stopped_agent_takes_no_message_and_a_rollback_does_not_start_it(agent, api, requester):
    publish(agent)
    set_stop_switch("agent", "payments", reason="Wrong rates", actor=TRUSTED)
    api("publisher", "publishers").post("/agents/payments/rollback", json={"version": 1})

    response = requester.post("/agents/payments/runs", json={"message": "Hi"})

    assert (response.status_code, response.json()["code"]) == (409, "agent_stopped")
    assert StopSwitch.objects.count() == 1


def test_caps_limit_the_count_and_the_sum_of_a_day(agent, requester, ledger):
    add_rule(agent, "none")
    agent.caps.create(tool=tool("ledger.pay"), field="amount", per_day="0.30")
    agent.caps.create(tool=tool("ledger.balance"), per_day=1)
    publish(agent)

    def statuses(*lines):
        return [call["status"] for call in requester.ask("\n".join(lines))["calls"]]

    failing = 'call pay {"payee": "Acme", "amount": 0.3, "memo": "closed period"}'
    assert statuses(failing, pay(0.1), pay(0.21), pay(0.2), pay(-0.01)) == [
        *("failed", "succeeded", "denied", "succeeded", "denied")
    ]
    assert statuses(BALANCE, BALANCE) == ["succeeded", "denied"]

    ToolCall.objects.update(sent_at=F("sent_at") - timedelta(days=1))
    assert statuses(pay(0.25), BALANCE) == ["succeeded", "succeeded"]


def test_a_tool_that_is_not_classified_needs_approval_whatever_its_server_says(agent, requester):
    assert change(tool("ledger.balance"), effect="unclassified").read_only_hint

    assert requester.ask(BALANCE)["status"] == "waiting"
