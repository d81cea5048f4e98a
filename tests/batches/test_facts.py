from decimal import Decimal

import pytest

from agents.checks import rule_problems
from agents.rules.conditions import Condition, Match
from agents.rules.implication import implies
from agents.rules.rule import Rule
from agents.switches import set_stop_switch
from tests.batches.conftest import act, counts, invoices, pay_one, propose, rule, sign
from tests.support import builders
from tests.support.environment import eventually


def values(approval):
    return {fact["name"]: fact["value"] for fact in approval["facts"]}


def test_rules_test_what_the_system_of_record_says(agent, facts, requester, model, books):
    rule(agent, "deny", ("@facts.balance", "lt", 100))
    [approval] = pay_one(requester, model)["approvals"]
    books.balance = 5
    claimed = pay_one(requester, model, "INV-2", **{"@facts": {"balance": 500}})
    requester.approve(approval)

    assert values(approval) == {"iban": "DE01", "balance": 1000}
    assert claimed["calls"][0]["status"] == "denied"
    assert requester.approval_in(approval, "denied")
    assert books.paid == []


def test_a_changed_binding_fact_needs_fresh_approval(agent, facts, requester, model, books):
    run = pay_one(requester, model)
    [approval] = run["approvals"]
    books.accounts["S1"] = "XX99"
    requester.approve(approval)

    fresh = eventually(lambda: (now := requester.approval(approval))["changed_facts"] and now)
    assert (fresh["status"], fresh["signatures"]) == ("pending", [])
    assert (fresh["facts"][0]["was"], fresh["facts"][0]["value"]) == ("DE01", "XX99")
    assert requester.approve(approval).status_code == 409
    assert books.paid == []

    body = {"decision": "approve", "facts_seen": fresh["changed_facts"]}
    requester.post(f"/approvals/{approval['id']}/decision", json=body)
    assert requester.finished(run)["calls"][0]["status"] == "succeeded"


def test_other_facts_may_change(agent, facts, requester, model, books):
    [approval] = pay_one(requester, model)["approvals"]
    books.balance = 7
    requester.approve(approval)

    assert values(requester.approval_in(approval, "succeeded"))["balance"] == 7


def test_nothing_is_sent_on_a_binding_fact_that_cannot_be_read(
    agent, facts, requester, model, books
):
    [call] = pay_one(requester, model, supplier="S9")["calls"]
    [approval] = pay_one(requester, model)["approvals"]
    del books.accounts["S1"]
    requester.approve(approval)

    assert (call["status"], "No such supplier" in call["explanation"]) == ("failed", True)
    assert "could not be checked" in requester.approval_in(approval, "failed")["explanation"]
    assert books.paid == []


def test_another_fact_that_cannot_be_read_needs_a_person(agent, facts, requester, model):
    builders.change(facts, facts=[{"name": "rating"}])
    rule(agent, "none")

    [approval] = pay_one(requester, model)["approvals"]

    assert approval["facts"][0]["problem"] == "The answer of ledger.get_supplier has no “rating”."


def test_a_lookup_passes_the_gate(agent, facts, requester, model, books):
    set_stop_switch("tool", "ledger.get_supplier", reason="Audit", actor=builders.TRUSTED)

    [call] = pay_one(requester, model)["calls"]

    assert (call["status"], "Audit" in call["explanation"], books.looked_up) == ("failed", True, [])


def test_a_batch_reads_each_once_and_again_for_each_row(agent, facts, requester, model, books):
    run = propose(requester, model, invoices(6))
    assert sorted(books.looked_up) == ["S1", "S2", "S3"]
    books.accounts["S2"] = "XX99"

    sign(requester, run)

    eventually(lambda: counts(requester.run(run)) == {"succeeded": 4, "pending": 2})
    assert sign(requester, run).json()["code"] == "facts_changed"
    assert {supplier for supplier, _ in books.paid} == {"S1", "S3"}


@pytest.mark.parametrize("iban", [None, " "])
def test_an_empty_binding_fact_is_not_known(agent, facts, requester, model, books, iban):
    books.accounts["S1"] = iban

    [call] = pay_one(requester, model)["calls"]

    assert (call["status"], "is empty" in call["explanation"]) == ("failed", True)


def test_signed_rows_outlast_an_outage_of_the_lookup(agent, facts, requester, model, books, ledger):
    run = propose(requester, model, invoices(3))
    del books.accounts["S2"]
    ledger.stop()
    sign(requester, run)

    paused = eventually(lambda: (now := requester.run(run))["batches"][0]["paused"] and now)
    assert counts(requester.until(paused, "waiting")) == {"approved": 3}
    assert "“iban” could not be checked" in str(paused["batches"][0])

    ledger.start()
    act(requester, run, "resume")
    assert counts(requester.finished(run)) == {"succeeded": 2, "failed": 1}
    assert [supplier for supplier, _invoice in books.paid] == ["S3", "S1"]


OVER_BALANCE = Condition(field="amount", op="gt", value="@facts.balance")


@pytest.mark.parametrize(
    ("known", "match"),
    [
        ({"balance": Decimal("9.99")}, Match.YES),
        ({"balance": "10.00"}, Match.NO),
        ({"balance": "n/a"}, Match.DOUBT),
        ({"balance": None}, Match.DOUBT),
        ({}, Match.DOUBT),
    ],
)
def test_an_argument_is_compared_with_a_fact(known, match):
    assert OVER_BALANCE.test({"amount": 10, "@facts": known}) is match


def test_a_comparison_with_a_fact_implies_only_itself():
    fixed = Condition(field="amount", op="gt", value=5)

    assert implies([OVER_BALANCE], [OVER_BALANCE])
    assert not implies([OVER_BALANCE], [fixed])
    assert not implies([fixed], [OVER_BALANCE])


def test_a_rule_on_the_balance_decides_and_an_unknown_fact_is_refused(
    agent, facts, requester, model
):
    rule(agent, "deny", ("amount", "gt", "@facts.balance"))
    misspelt = OVER_BALANCE.model_copy(update={"value": "@facts.balanse"})
    unsound = Rule(tool=facts.tool.key, mode="deny", when=[misspelt])

    assert pay_one(requester, model, amount=1001)["calls"][0]["status"] == "denied"
    assert pay_one(requester, model, amount=1000)["calls"][0]["status"] == "pending"
    assert "no field “@facts.balanse”" in next(rule_problems(unsound, facts.tool.input_schema))
