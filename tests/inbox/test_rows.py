"""Batches from a query, business keys and facts, as their pages show them."""

import csv
import io
import re
from datetime import timedelta

from asgiref.sync import async_to_sync
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from sessions.models import Signature, ToolCall
from tests.batches.conftest import (  # noqa: F401
    books,
    facts,
    invoices,
    keyed,
    ledger,
    pay_one,
    propose,
    rule,
    sheet,
)
from tests.files.steps import cells_of
from tests.inbox.pages import batch_of, post, signed_in, words
from tests.support.builders import person
from tests.support.environment import eventually

# ruff: noqa: F811


def rows_of(run):
    return list(ToolCall.objects.filter(run=run["id"]).exclude(batch=None).order_by("position"))


def chat_of(run):
    return signed_in("requester").get(f"/chat/payments/{run['session']}/")


def confirm_all(client, rows, action="approve"):
    given = {"calls": "", "scope": "all", "action": action}
    page = client.post(f"{batch_of(rows)}confirmation", given)
    return words(page), re.search(r'name="calls" value="([^"]*)"', page.text)[1].split()


def exported(client, rows, extension):
    async def read(response):
        return b"".join([chunk async for chunk in response])

    return async_to_sync(read)(client.get(f"{batch_of(rows)}{extension}"))


def test_a_changed_fact_is_shown_and_approved_only_on_its_card(
    agent, facts, requester, model, books
):
    run = propose(requester, model, invoices(2))
    changed, other = rows = rows_of(run)
    client, card = signed_in("requester"), f"/approvals/{changed.pk}/"
    assert "system of record iban binding DE01 balance 1000" in words(client.get(card))

    books.accounts["S1"] = "XX\u200b99"
    client.post(f"{card}decision", {"decision": "approve"})
    eventually(lambda: "Facts changed" in words(client.get(card)))

    page = client.get(card)
    assert "DE01 → XXU+200B99" in words(page)
    said, ids = confirm_all(client, rows)
    assert (ids, "1 call whose facts changed is held back" in said) == ([str(other.pk)], True)
    assert client.post(f"{card}decision", {"decision": "approve"}).status_code == 409
    token = re.search(r'name="facts_seen" value="(\w+)"', page.text)[1]
    client.post(f"{card}decision", {"decision": "approve", "facts_seen": token})
    requester.approval_in({"id": changed.pk}, "succeeded")


def test_a_fact_that_cannot_be_read_is_explained(agent, facts, requester, model):
    facts.facts = [{"name": "balance"}]
    facts.save()
    run = pay_one(requester, model, supplier="S9")

    assert re.search("balance Could not be read: .*No such supplier", words(chat_of(run)))


def test_a_duplicate_of_any_age_is_marked_and_needs_a_reason(agent, keyed, requester, model, books):
    [first], client = pay_one(requester, model)["approvals"], signed_in("requester")
    [again] = pay_one(requester, model, " inv-1", amount=11)["approvals"]
    card = f"/approvals/{again['id']}/"
    assert "Duplicate. A write with the same business key has been waiting" in words(
        client.get(card)
    )

    requester.approve(first)
    requester.approval_in(first, "succeeded")
    ToolCall.objects.filter(pk=first["id"]).update(sent_at=timezone.now() - timedelta(days=400))

    page = client.get(card)
    assert "Duplicate. A write with the same business key was made on" in words(page)
    assert "Why is it to be made again?" in page.text
    assert first["id"] not in page.text
    assert client.post(f"{card}decision", {"decision": "approve"}).status_code == 400
    client.post(f"{card}decision", {"decision": "approve", "reason": "Second instalment"})
    requester.approval_in(again, "succeeded")
    assert len(books.paid) == 2


def test_twins_in_one_list_are_held_back_until_one_is_left_out(agent, keyed, requester, model):
    lines = sheet("S1,A,1.10,EUR", "S1,B,2.20,EUR", "S1,a,4.40,EUR")
    one, other, twin = rows = rows_of(propose(requester, model, lines))
    client = signed_in("requester")

    said, ids = confirm_all(client, rows)
    assert ids == [str(other.pk)]
    assert "2 duplicates are held back" in said
    assert "It is row 4 of this batch." in words(client.get(f"/approvals/{one.pk}/"))
    assert "Duplicates · 2 7.70 EUR total amount · 3 items" in words(client.get("/approvals/"))
    assert client.get(batch_of(rows), {"show": "duplicates"}).text.count('<tr id="row-') == 2

    post(client, "decisions", [twin], action="reject", reason="Listed twice")
    assert confirm_all(client, rows)[1] == [str(one.pk), str(other.pk)]
    page = words(client.get(batch_of(rows)))
    assert "3.30 EUR total amount · 2 items" in page
    assert "Without 1 call that did not go through." in page
    assert not Signature.objects.filter(approves=True).exists()


def test_each_sees_and_exports_only_their_own_part(agent, requester, model):
    person("approver1", "treasury")
    rule(agent, "none")
    rule(agent, "before", ("amount", "gt", 100), approvers="treasury")
    rule(agent, "deny", ("amount", "gt", 1000))
    run = propose(requester, model, sheet("S1,FREE,1,EUR", "S1,ASK,200,EUR", "S1,NEVER,5000,EUR"))
    rows, approver = rows_of(run), signed_in("approver1")

    own, put_to_them = (words(c.get(batch_of(rows))) for c in (signed_in("requester"), approver))

    assert all(text in own for text in ("FREE", "ASK", "NEVER", "201 EUR total", "FROM list"))
    assert "Denied 1 call · 5,000 EUR" in own
    assert "2 more calls, which were not put to you" in put_to_them
    for seen in (put_to_them, exported(approver, rows, "csv").decode()):
        assert ("ASK" in seen, "FREE" in seen, "NEVER" in seen) == (True, False, False)
    for page in ("", "card", "csv", "xlsx"):
        assert signed_in("colleague").get(f"{batch_of(rows)}{page}").status_code == 404
    assert signed_in("colleague").post(f"{batch_of(rows)}resumption").status_code == 404


def test_a_batch_that_needed_nobody_has_its_page(agent, requester, model):
    rule(agent, "none")
    run = requester.finished(propose(requester, model, invoices(3)))

    assert "3 of 3 sent" in words(chat_of(run))
    assert "paid INV-2" in words(signed_in("requester").get(batch_of(rows_of(run))))


def test_an_export_keeps_text_as_text_and_results_held(agent, facts, requester, model):
    person("approver1", "treasury")
    rule(agent, "after", approvers="treasury")
    run = propose(requester, model, sheet("S1,=1+1,10.25,EUR"))
    eventually(lambda: rows_of(run)[0].review)
    rows, client = rows_of(run), signed_in("requester")

    [line] = csv.DictReader(io.StringIO(exported(client, rows, "csv").decode("utf-8-sig")))
    heading, cells = cells_of(exported(client, rows, "xlsx"))
    cell = {name.value: cell for name, cell in zip(heading, cells, strict=True)}

    assert (line["argument: invoice"], line["argument: amount"]) == ("'=1+1", "10.25")
    assert (line["fact: iban"], line["idempotency_key"]) == ("DE01", str(rows[0].pk))
    assert (line["state"], line["result"], cell["result"].value) == ("Waiting for review", "", None)
    assert (cell["argument: invoice"].data_type, cell["argument: amount"].value) == ("s", 10.25)
    assert "paid =1+1" not in client.get(batch_of(rows)).text


def test_a_paused_batch_is_resumed_or_withdrawn(agent, requester, model, books):
    books.loses_replies = 6
    rows, client = rows_of(propose(requester, model, invoices(8))), signed_in("requester")

    def paused_with(unknown):
        page = words(client.get(batch_of(rows)))
        return f"Outcome unknown · {unknown}" in page and "Sending has paused. 3 calls" in page

    post(client, "decisions", rows, action="approve")
    eventually(lambda: paused_with(3))
    client.post(f"{batch_of(rows)}resumption")
    eventually(lambda: paused_with(6))

    assert confirm_all(client, rows, "withdraw")[1] == [str(row.pk) for row in rows[6:]]
    assert "You withdrew 2 calls" in words(post(client, "decisions", rows[6:], action="withdraw"))
    assert len(books.paid) == 6


def test_withdrawing_the_rest_covers_rows_that_needed_nobody(agent, requester, model, books):
    rule(agent, "none")
    books.loses_replies = 3
    rows, client = rows_of(propose(requester, model, invoices(8))), signed_in("requester")
    eventually(lambda: "Withdraw the rest" in words(client.get(batch_of(rows))))

    asked = post(client, "confirmation", rows, action="withdraw", scope="rest")
    assert f"{batch_of(rows)}withdrawal" in asked.text
    assert "You withdrew 5 calls" in words(client.post(f"{batch_of(rows)}withdrawal"))
    assert len(books.paid) == 3


def test_the_register_lists_each_row_while_the_batch_is_under_way(agent, requester, model):
    rows = rows_of(propose(requester, model, invoices(3)))
    auditor = signed_in("auditor", "auditors")

    register = auditor.get(reverse("admin:agent_sessions_write_changelist")).text

    assert all(str(row.pk) in register for row in rows)
    assert str(rows[0].batch_id) not in register


def test_the_chat_names_the_rows_that_failed_the_schema(agent, requester, model):
    run = propose(requester, model, sheet("S1,A,1,EUR", "S1,B,,EUR"))

    assert re.search("The batch was not proposed .* Row 3: .*amount", words(chat_of(run)))
    assert "Tell the user" not in words(chat_of(run)).partition("The tool said")[0]


def test_pages_do_the_same_work_however_many_rows_there_are(agent, keyed, facts, requester, model):
    def cost(count):
        run, client = propose(requester, model, invoices(count)), signed_in("requester")
        address = batch_of(rows_of(run))
        with CaptureQueriesContext(connection) as queries:
            chat, page = client.get(f"/chat/payments/{run['session']}/"), client.get(address)
        return len(queries), chat.text.count("data-digest"), page.text.count('<tr id="row-')

    cost(2)
    assert cost(101) == cost(350)
