"""Regenerating and editing."""

# ruff: noqa: F811  (fixtures of other folders are imported)

from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from config.core.models import AuditEntry
from sessions.compaction.archiving import store_summary
from sessions.compaction.background import as_active
from sessions.models import Block, Run, Session, ToolCall
from sessions.outcomes.retries import retried_runs
from tests.batches.conftest import books, invoices, ledger, propose, rule  # noqa: F401
from tests.compaction.steps import chat, last_sent
from tests.files.steps import BILL, upload
from tests.inbox.pages import signed_in, words
from tests.long_work.test_subagents import child, hand  # noqa: F401
from tests.support.api import at_once, pay
from tests.support.builders import add_rule, publish


@pytest.fixture
def browser_of_user(agent, requester):
    return signed_in("requester")


@pytest.fixture
def again(browser_of_user, requester):
    """Regenerates a run, or edits its message. Gives the new run once it has ended or waits."""

    def replace(run, text=None, last=None):
        response = ask_again(browser_of_user, run, text, last)
        assert response.status_code == 200, response.text
        new = {"id": str(Run.objects.get(pk=run["id"]).replaced_by)}
        return requester.until(new, "completed", "waiting", "failed")

    return replace


def ask_again(client, run, text=None, last=None):
    if text is None:
        return client.post(f"/chat/runs/{run['id']}/regenerate")
    return client.post(f"/chat/runs/{run['id']}/edit", {"text": text, "last": (last or run)["id"]})


def page_of(client):
    return words(client.get(f"/chat/payments/{Session.objects.get(parent=None).pk}/"))


def days_pass():
    ToolCall.objects.exclude(sent_at=None).update(sent_at=timezone.now() - timedelta(days=3))


def summarise(cut, text):
    store_summary(as_active(Run.objects.filter(parent=None).latest("started_at")), cut, text)


def test_the_model_and_the_page_go_on_from_the_new_turn_and_the_record_stays(
    again, requester, model, browser_of_user
):
    chat(requester, "One")
    second = requester.ask("Two", session="s1", files=[upload(requester, "bill.csv", BILL)])
    third = chat(requester, "Three")

    edited = again(second, "Deux", last=third)
    assert last_sent(model)[:2] == ["One", "You said: One"]
    [asked] = last_sent(model)[2:]
    assert asked.startswith('[Attached file "bill.csv"')
    assert asked.endswith("Deux")
    model.will_say("A better answer")
    regenerated = again(edited)

    assert last_sent(model)[2:] == [asked]
    assert [text for _role, text in requester.messages("s1")][2:] == ["Deux", "A better answer"]
    assert "Three" not in page_of(browser_of_user)
    assert "You said: Three" in browser_of_user.get(f"/chat/runs/{regenerated['id']}/replaced").text
    assert Block.objects.filter(kind="user").count() == 5
    assert AuditEntry.objects.filter(action="session.turn_replaced").count() == 2
    assert {str(pk) for pk in retried_runs(list(Run.objects.all()))} == {edited["id"]}


def test_a_write_is_not_sent_again_whatever_the_rule_and_however_late(
    agent,
    again,
    requester,
    model,
    ledger,
    browser_of_user,
):
    add_rule(agent, "none")
    publish(agent)
    run = chat(requester, pay(100))
    days_pass()

    for _time in range(2):
        run = again(run)
        assert [call["status"] for call in run["calls"]] == ["denied"]
        assert 'ledger.pay(payee="Acme", amount=100)' in last_sent(model)[0]
    reworded = again(run, pay(100, "Acme Ltd"))
    assert "had already sent a write" in reworded["approvals"][0]["reason"]
    assert ask_again(browser_of_user, reworded).json()["code"] == "session_busy"
    requester.post(f"/runs/{reworded['id']}/cancel")
    later = requester.ask(pay(100), session="s1")

    assert "that was replaced" in later["approvals"][0]["reason"]
    assert ledger.paid == [("Acme", 100)]
    assert "not undone: ledger.pay Done" in page_of(browser_of_user)
    assert "paid 100 to Acme" in page_of(browser_of_user)


def test_nor_through_a_sub_agent(child, again, requester, ledger, browser_of_user):
    run = chat(requester, hand(pay(70)))
    days_pass()

    assert again(run)["calls"][-1]["status"] == "denied"
    assert ledger.paid == [("Acme", 70)]
    assert "not undone: ledger.pay Done" in page_of(browser_of_user)


def test_nor_in_a_batch(agent, again, requester, model, books, browser_of_user):
    rule(agent, "none")
    run = propose(requester, model, invoices(3), sql="SELECT * FROM list LIMIT 2")
    assert len(books.paid) == 2
    days_pass()

    model.will_call(("call_for_each_row", run["calls"][0]["arguments"] | {"sql": "FROM list"}))
    rows = again(run)["batches"][0]["rows"]

    assert {each["status"]: each["count"] for each in rows} == {"denied": 2, "pending": 1}
    assert len(books.paid) == 2
    assert "call_for_each_row(" in last_sent(model)[0]
    assert "Open all 2 calls" in page_of(browser_of_user)


def test_an_unknown_outcome_stays_open_and_reaches_the_model_once_recorded(
    again,
    requester,
    model,
    ledger,
    browser_of_user,
):
    run = requester.ask(pay(), session="s1")
    ledger.drops_next_reply = True
    requester.approve(approval := run["approvals"][0])
    requester.approval_in(approval, "unknown")
    requester.post(f"/runs/{run['id']}/cancel")

    again(run, "Never mind")
    assert ": unknown." in last_sent(model)[0]
    assert "Needs you" in page_of(browser_of_user)
    assert "Outcome unknown" in page_of(browser_of_user)
    requester.record(approval, True, "Receipt 7")
    chat(requester, "And now?")

    assert "Receipt 7" in last_sent(model)[0]


def test_a_summary_neither_keeps_what_was_replaced_nor_loses_its_writes(
    agent, again, requester, model
):
    add_rule(agent, "none")
    publish(agent)
    chat(requester, "One", "Two")
    summarise(2, "About one")
    paying, last = chat(requester, pay(5)), chat(requester, "Four")
    summarise(6, "About paying")
    under_way = as_active(Run.objects.get(pk=last["id"]))

    again(paying, "Three", last=last)
    store_summary(under_way, 2, "About four")
    chat(requester, "Five")
    first, *rest = last_sent(model)
    assert "About one" in first
    assert rest[1:3] == ["Two", "You said: Two"]
    assert "amount=5" in rest[3]
    assert rest[5:] == ["Three", "You said: Three", "Five"]

    summarise(5, "About three")
    chat(requester, "Six")
    assert "amount=5" in last_sent(model)[0]
    assert last_sent(model)[2:] == ["Five", "You said: Five", "Six"]


def test_two_tabs_start_one_run_and_take_nothing_back_unseen(browser_of_user, requester):
    first, second = chat(requester, "One"), chat(requester, "Two")
    tabs = [browser_of_user, signed_in("requester")]
    for stale in (ask_again(tabs[0], first), ask_again(tabs[0], first, "Uno")):
        assert stale.json()["code"] == "out_of_date"
    assert ask_again(tabs[0], second, " ").status_code == 400
    assert ask_again(signed_in("colleague"), second).status_code == 404

    both = at_once(*(lambda tab=tab: closing(ask_again(tab, second)) for tab in tabs))

    assert [response.status_code for response in both] == [200, 200]
    assert ask_again(tabs[1], second, "Dos").json()["code"] == "out_of_date"
    assert Run.objects.count() == 3
    requester.finished({"id": Run.objects.get(pk=second["id"]).replaced_by})


def closing(response):
    connection.close()
    return response


def test_a_buttons_write_is_not_made_again(again, requester):
    run = chat(requester, "Pay the rent")
    call = {"tool": "ledger.pay", "arguments": {"payee": "Landlord", "amount": 9}}
    Block.objects.filter(kind="user").update(data={"page": {"button": "rent", "call": call}})

    new = again(run)

    assert new["calls"] == []
    assert Block.objects.get(run=new["id"], kind="user").data == {"page": {"button": "rent"}}


def test_a_buttons_read_is_made_again(again, requester):
    run = chat(requester, 'call balance {"account": "1001"}')
    call = {"tool": "ledger.balance", "arguments": {"account": "1001"}}
    data = {"page": {"button": "balance", "call": call}}
    Block.objects.filter(kind="user").update(text="Show the balance", data=data)

    for _time in range(2):
        run = again(run)
        assert [(c["tool"], c["status"]) for c in run["calls"]] == [("ledger.balance", "succeeded")]


def test_a_result_held_for_review_does_not_come_out_when_its_turn_is_replaced(
    agent, again, api, requester, model, ledger, browser_of_user
):
    api("approver1", "treasury")
    add_rule(agent, "after", approvers="treasury")
    publish(agent)
    run = requester.ask(pay(100), session="s1")
    assert run["approvals"][0]["review"] == "pending"
    requester.post(f"/runs/{run['id']}/cancel")

    new = again(run)

    assert ledger.paid == [("Acme", 100)]
    assert "not undone" in page_of(browser_of_user)
    exports = [f"/agents/payments/sessions/s1/export.{ending}" for ending in ("md", "json")]
    shown = [
        page_of(browser_of_user),
        browser_of_user.get(f"/chat/runs/{new['id']}/replaced").text,
        *(requester.get(address).text for address in exports),
        *last_sent(model),
    ]
    assert "paid 100 to Acme" not in str(shown)
    assert requester.get("/agents/payments/sessions?q=paid+100+to").json()["results"] == []
