import json
from decimal import Decimal

import pytest
from django.utils import translation

from config.accounts.caller import Caller
from config.core.audit import verify_chain
from config.core.models import AuditEntry
from mcp_servers.models import Effect
from sessions.approvals.summaries import summary_of
from sessions.batches.deciding import withdraw_batch
from sessions.models import BatchNotice, ToolCall
from tests.batches.conftest import (
    MAPPING,
    act,
    counts,
    invoices,
    propose,
    rows_of,
    rule,
    sheet,
    sign,
)
from tests.files.steps import upload
from tests.support import builders
from tests.support.api import events_of
from tests.support.environment import eventually


def test_two_people_sign_once_and_the_model_gets_a_summary(agent, api, model, books, ledger):
    requester, first, second = api("requester"), api("a1", "treasury"), api("a2", "treasury")
    rule(agent, "before", ("@batch.total.amount", "gt", 40), approvers="treasury", quorum=2)
    run = propose(requester, model, invoices(10))

    assert (run["status"], run["approvals"]) == ("waiting", [])
    assert run["batches"][0]["rows"] == [
        {
            "status": "pending",
            "count": 10,
            "totals": [
                {"field": "amount", "currency": "EUR", "total": "25.50"},
                {"field": "amount", "currency": "USD", "total": "20.50"},
            ],
        }
    ]
    assert sign(requester, run).status_code == 403
    left_out = rows_of(first, run)[3]
    sign(first, run, decision="reject", reason="Disputed", calls=[left_out["id"]])
    assert sign(first, run).json()["refused"] == []
    assert books.paid == []
    sign(second, run)

    assert counts(requester.finished(run)) == {"succeeded": 9, "rejected": 1}
    assert [invoice for _, invoice in books.paid] == [f"INV-{n}" for n in range(10) if n != 3]
    assert '"amount":9.10' in ledger.calls[-1]
    [told] = model.last_results
    assert "Done: 9 (amount 22.40 EUR; amount 20.50 USD)" in told
    assert 'Row 5: "a1 said: Disputed"' in told
    assert "paid INV" not in told
    assert AuditEntry.objects.filter(action="call.signed").count() == 19
    assert BatchNotice.objects.filter(event="requested").count() == 1
    verify_chain()


def test_the_model_is_told_in_english_whoever_ends_the_last_row(agent, requester, model):
    run = propose(requester, model, invoices(2))
    with translation.override("zh-hans"):
        withdraw_batch(run["batches"][0]["id"], actor=Caller.of(requester.user))
    requester.finished(run)
    assert "Withdrawn: 2" in model.last_results[0]


def test_a_batch_answers_only_for_its_own_rows_and_counts_only_real_changes(
    agent, requester, model
):
    asked = {"tool": "ledger__pay_invoice", "sql": "SELECT * FROM list", "arguments": MAPPING}
    beside = {"supplier": "S1", "amount": 900, "currency": "EUR"}
    model.will_call(("call_for_each_row", asked), ("ledger__pay_invoice", beside))
    run = requester.ask("Pay these", files=[upload(requester, "list.csv", invoices(2))])
    other = ToolCall.objects.get(pk=run["approvals"][0]["id"])

    assert sign(requester, run, calls=[str(other.pk)]).status_code == 404
    assert not other.signatures.exists()

    price = {"name": "price", "label": "Price", "binding": True, "value": {"was": 1, "now": 2}}
    calls = ToolCall.objects.filter(pk=other.pk)
    for fact, changed in (price, 0), (price | {"was": 1}, 1):
        calls.update(facts=[fact])
        assert summary_of(calls, other.run_id, other.turn).with_changed_facts == changed


def test_bad_rows_are_listed_and_nothing_is_proposed(agent, requester, model):
    content = sheet("S1,A,1.00,EUR", "S1,B,,EUR", ",C,3.00,EUR", "S2,D,,USD")

    run = propose(requester, model, content)

    assert (run["status"], run["batches"]) == ("completed", [])
    assert "3 of 4 rows" in model.last_results[0]
    assert "Rows 3, 5: $: 'amount' is a required property" in model.last_results[0]
    assert "Row 4: $: 'supplier' is a required property" in model.last_results[0]


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"sql": "SELECT * REPLACE (amount / 3 AS amount) FROM list"}, "Approximate"),
        ({"sql": "SELECT * FROM list WHERE false"}, "no rows"),
        ({"sql": "SELECT list.* FROM list, range(3000)"}, "at most 5000 rows"),
        ({"sql": "DROP TABLE list"}, "one SELECT"),
        ({"tool": "query_tables"}, "`tool` must be one of"),
        ({"arguments": {**MAPPING, "amount": "sum"}}, "exactly one column “sum”"),
        ({"arguments": {**MAPPING, "payee": "supplier"}}, "no argument “payee”"),
    ],
)
def test_a_batch_that_cannot_be_trusted_is_refused(agent, requester, model, change, told):
    run = propose(requester, model, invoices(2), **change)

    assert (run["status"], run["batches"]) == ("completed", [])
    assert told in model.last_results[0]


def test_values_are_copied_digit_for_digit(agent, requester, model):
    run = propose(requester, model, sheet("00420,1001,1234567890123456.78,EUR"))

    [row] = json.loads(
        requester.get(f"/batches/{run['batches'][0]['id']}/rows").text, parse_float=Decimal
    )["results"]
    assert row["arguments"] == {
        "supplier": "00420",
        "invoice": "1001",
        "amount": Decimal("1234567890123456.78"),
        "currency": "EUR",
    }


def test_each_row_meets_the_rules_on_its_own(agent, requester, model, books):
    rule(agent, "deny", ("amount", "gt", 3))
    rule(agent, "none", ("amount", "lt", 2))

    run = propose(requester, model, invoices(4))

    assert counts(run) == {"succeeded": 2, "pending": 1, "denied": 1}
    act(requester, run, "withdraw")
    assert counts(requester.finished(run)) == {"succeeded": 2, "withdrawn": 1, "denied": 1}
    assert len(books.paid) == 2


def test_a_batch_whose_rows_are_all_denied_ends_at_once(agent, requester, model):
    rule(agent, "deny", ("@batch.rows", "gt", 2))

    run = propose(requester, model, invoices(3))

    assert (run["status"], counts(run)) == ("completed", {"denied": 3})
    assert "Rows 2, 3, 4" in model.last_results[0]


def test_calls_written_out_one_by_one_count_as_a_batch(agent, requester, model):
    rule(agent, "deny", ("@batch.total.amount", "gt", 100))
    small = {"supplier": "S1", "currency": "EUR", "@batch": {"total": {"amount": 1}}}
    model.will_call(*[("ledger__pay_invoice", small | {"amount": a}) for a in (60, -70)])

    assert [call["status"] for call in requester.ask("Pay")["calls"]] == ["denied", "denied"]


def test_three_unknown_outcomes_in_a_row_pause_it(agent, requester, model, books):
    books.loses_replies = 3
    run = propose(requester, model, invoices(6))
    sign(requester, run)

    paused = eventually(lambda: (now := requester.run(run))["batches"][0]["paused"] and now)
    assert counts(requester.until(paused, "waiting")) == {"unknown": 3, "approved": 3}
    for row in rows_of(requester, run)[:3]:
        requester.record(row, True)
    assert len(books.paid) == 3
    assert BatchNotice.objects.filter(event="paused").count() == 1

    act(requester, run, "resume")
    assert counts(requester.finished(run)) == {"succeeded": 6}
    assert len(books.paid) == 6


def test_an_outage_pauses_it_before_the_rows_are_used_up(agent, requester, model, ledger, books):
    run = propose(requester, model, invoices(8))
    ledger.stop()
    sign(requester, run)
    eventually(lambda: requester.run(run)["batches"][0]["paused"])
    ledger.start()
    act(requester, run, "resume")

    assert counts(requester.finished(run)) == {"failed": 3, "succeeded": 5}
    assert len(books.paid) == 5


def test_stopping_the_run_withdraws_the_rows_and_the_conversation_goes_on(agent, requester, model):
    run = propose(requester, model, invoices(3))

    assert counts(requester.post(f"/runs/{run['id']}/cancel").json()) == {"withdrawn": 3}
    assert requester.ask("Hello", session=run["session"])["status"] == "completed"
    assert "Withdrawn: 3" in model.last_results[0]


def test_reads_need_nobody(agent, requester, model, books):
    builders.change(builders.tool("ledger.get_supplier"), effect=Effect.READ)

    run = propose(
        requester, model, invoices(2), tool="ledger__get_supplier", arguments={"code": "supplier"}
    )

    assert (run["status"], books.looked_up) == ("completed", ["S1", "S2"])
    assert "DE02" in model.last_results[0]


def test_others_do_not_see_it(agent, api, requester, model):
    run = propose(requester, model, invoices(2))
    stranger, batch = api("stranger"), run["batches"][0]["id"]

    assert {stranger.get(f"/batches/{batch}{end}").status_code for end in ("", "/rows")} == {404}
    assert {act(stranger, run, action).status_code for action in ("resume", "withdraw")} == {404}
    assert sign(stranger, run).status_code == 404


def test_over_agui_it_is_one_interrupt(agent, requester, model, books):
    asked = {"tool": "ledger__pay_invoice", "sql": "FROM list", "arguments": MAPPING}
    model.will_call(("call_for_each_row", asked))
    source = {"type": "file", "value": upload(requester, "list.csv", invoices(3))}

    *_, ending = events_of(requester.agui([{"type": "document", "source": source}]))
    [interrupt] = ending["outcome"]["interrupts"]
    answer = {"interruptId": interrupt["id"], "status": "resolved", "payload": {"approved": True}}
    *_, ending = events_of(requester.agui(resume=[answer]))
    again = requester.agui(resume=[answer])

    assert (interrupt["reason"], ending["outcome"]) == ("batch", {"type": "success"})
    assert (again.status_code, len(books.paid)) == (200, 3)
