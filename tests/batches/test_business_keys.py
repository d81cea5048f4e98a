from datetime import timedelta

import pytest
from django.utils import timezone

from sessions.approvals.business_keys import business_key
from sessions.models import Batch, ToolCall
from tests.batches.conftest import (
    act,
    counts,
    invoices,
    pay_one,
    propose,
    rows_of,
    rule,
    sheet,
    sign,
)
from tests.support import builders
from tests.support.environment import eventually


def decide(client, approval, **more):
    body = {"decision": "approve", **more}
    return client.post(f"/approvals/{approval['id']}/decision", json=body)


def paid(client, model, **more):
    run = pay_one(client, model, **more)
    client.approve(run["approvals"][0])
    return client.finished(run)


def test_a_write_that_was_made_long_ago_needs_a_reason(agent, keyed, requester, model, books):
    paid(requester, model, invoice="INV 7")
    ToolCall.objects.update(sent_at=timezone.now() - timedelta(days=400))
    rule(agent, "none")

    # With full-width letters, and another amount.
    run = pay_one(requester, model, invoice=" \uff49nv7", supplier="s1", amount=11)

    [again] = run["approvals"]
    assert (again["status"], again["duplicates"]) == ("pending", ["succeeded"])
    assert decide(requester, again, reason=" . ").json()["code"] == "duplicate"
    assert decide(requester, again, reason="The first was returned").status_code == 200
    assert (requester.finished(run)["calls"][0]["status"], len(books.paid)) == ("succeeded", 2)


def test_a_key_finds_writes_of_other_agents_and_from_before_it_was_named(agent, requester, model):
    paid(requester, model)
    tool = builders.change(builders.tool("ledger.pay_invoice"), business_key=["invoice"])
    builders.publish(builders.draft_agent(agent.model, tool.server, slug="other"))
    arguments = {"supplier": "S2", "invoice": "inv-1", "amount": 5, "currency": "USD"}
    model.will_call(("ledger__pay_invoice", arguments))

    assert requester.ask("Pay", agent="other")["approvals"][0]["duplicates"] == ["succeeded"]


def test_of_twins_that_are_both_approved_only_one_is_sent(agent, keyed, requester, model, books):
    run = propose(requester, model, sheet("S1,A-1,5.00,EUR", "S1,a-1 ,6.00,EUR"))
    first, twin = map(requester.approval, rows_of(requester, run))
    assert twin["duplicates"] == ["pending"]

    assert sign(requester, run, reason="Month end").json()["code"] == "duplicate"
    assert (counts(requester.run(run)), books.paid) == ({"pending": 2}, [])

    Batch.objects.update(pause_reason="So that both are signed before either is sent.")
    decide(requester, first)
    decide(requester, twin)
    act(requester, run, "resume")

    eventually(lambda: counts(requester.run(run)) == {"succeeded": 1, "pending": 1})
    assert (requester.approval(twin)["signatures"], len(books.paid)) == ([], 1)


def test_the_same_list_again_pays_nothing(agent, keyed, requester, model, books):
    first = propose(requester, model, invoices(4))
    sign(requester, first)
    requester.finished(first)

    again = propose(requester, model, invoices(5))
    refused = sign(requester, again, reason="Month end").json()["refused"]

    assert [row["code"] for row in refused] == ["duplicate"] * 4
    eventually(lambda: counts(requester.run(again)) == {"pending": 4, "succeeded": 1})
    assert len(books.paid) == 5


def test_a_key_whose_outcome_is_unknown_is_denied(agent, keyed, requester, model, books):
    books.loses_replies = 1
    [first] = pay_one(requester, model)["approvals"]
    requester.approve(first)
    requester.approval_in(first, "unknown")

    assert pay_one(requester, model, amount=99)["calls"][0]["status"] == "denied"


def test_a_rejected_write_is_no_duplicate(agent, keyed, requester, model):
    run = pay_one(requester, model)
    requester.post(f"/approvals/{run['approvals'][0]['id']}/withdraw")
    requester.finished(run)

    assert pay_one(requester, model)["approvals"][0]["duplicates"] == []


def test_leaving_part_of_the_key_out_needs_a_person(agent, keyed, requester, model):
    rule(agent, "none")

    [approval] = pay_one(requester, model, invoice=" ")["approvals"]

    assert "a duplicate cannot be recognised" in approval["reason"]


@pytest.mark.parametrize("dash", "\u2010\u2011\u2012\u2013\u2014\u2212\uff0d")
def test_every_dash_is_the_same(dash):
    keys = {business_key("erp.pay", ["no"], {"no": f"A{each}1"}) for each in (dash, "-")}

    assert len(keys) == 1


@pytest.mark.parametrize("is_cleared_first", [False, True])
def test_renaming_a_key_argument_forgets_no_payment(
    agent, keyed, requester, model, is_cleared_first
):
    tool = builders.tool("ledger.pay_invoice")
    if is_cleared_first:
        tool = builders.change(tool, business_key=[])
    paid(requester, model)

    tool = builders.change(tool, business_key=[])
    renamed = {"type": "object", "properties": {"supplier": {}, "voucher": {}}}
    builders.change(tool, input_schema=renamed, business_key=["supplier", "voucher"])

    again = {"supplier": "S1", "voucher": "INV-1"}
    assert ToolCall.objects.get().business_key == business_key(tool.key, list(again), again)
