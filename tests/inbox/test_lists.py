from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from sessions.approvals.inbox import lists
from sessions.models import ToolCall
from tests.inbox.pages import batch_of, listed, post, signed_in, words
from tests.support.builders import add_rule, change, person, publish


def test_each_tab_lists_only_what_is_the_persons(approvers, propose):
    [first], [second] = propose(20_000), propose(5)
    approver, asker = signed_in("approver1"), signed_in("requester", "treasury")
    assert listed(approver) == [first.turn, second.turn]

    post(approver, "decisions", [first], action="approve")

    assert listed(approver) == [second.turn]
    assert approver.get("/approvals/count").json() == {"waiting": 1}
    assert "Approvals 1" in words(approver.get("/chat/"))
    assert listed(approver, tab="all") == listed(asker, tab="mine") == [second.turn, first.turn]
    assert listed(approver, tab="mine") == listed(asker) == []
    stranger = signed_in("colleague")
    assert "requester" not in words(stranger.get("/approvals/?tab=all"))
    assert stranger.get(batch_of([first])).status_code == 404
    assert stranger.get(f"/approvals/{first.pk}/").status_code == 404
    assert post(stranger, "selection", [first]).status_code == 404


def test_a_call_to_confirm_waits_for_its_requester(agent, propose):
    [call] = propose(5)

    assert listed(signed_in("requester")) == [call.turn]


def test_filters_search_and_pages(approvers, propose, api, monkeypatch):
    [rent] = propose(700, memo='Rent "north" 100%', request="Settle March")
    [other] = propose(5, by=api("colleague"))
    client = signed_in("approver1")

    for text in ('"NORTH"', "%", "march", str(rent.pk)):
        assert listed(client, q=text) == [rent.turn]
    assert listed(client, requester="colleague", agent="payments", tool="ledger.pay") == [
        other.turn
    ]
    assert listed(client, state="pending") == [rent.turn, other.turn]
    for query in ({"state": "rejected"}, {"agent": "nobody"}, {"q": "\0"}):
        assert listed(client, **query) == []
    monkeypatch.setattr(lists, "ENTRIES_PER_PAGE", 1)
    assert listed(client, page="2") == [other.turn]
    assert listed(client, page="x", tab="x") == [rent.turn]


@pytest.mark.parametrize("page", ["/approvals/?tab=all", "/approvals/?tab=unknown", "batch"])
def test_the_number_of_queries_does_not_grow(approvers, propose, page):
    client = signed_in("approver1")

    def queries_after(*amounts):
        calls = propose(*amounts)
        post(client, "decisions", calls, action="approve")
        ToolCall.objects.filter(pk=calls[0].pk).update(state="unknown", expires_at=None)
        address = batch_of(calls) if page == "batch" else page
        client.get(address)
        with CaptureQueriesContext(connection) as queries:
            assert "ledger.pay" in client.get(address).text
        return len(queries)

    few = queries_after(20_001, 20_002)
    queries_after(20_003, 20_004)

    assert queries_after(*range(30_000, 30_020)) == few


def test_a_held_result_is_in_no_list_search_or_page_of_others(agent, requester):
    reviewer, asker = signed_in("approver1", "treasury"), signed_in("requester")
    add_rule(agent, "after", key="ledger.balance", approvers="treasury")
    publish(agent)
    requester.ask('call balance {"account": "1"}\ncall balance {"account": "2"}')
    calls = list(ToolCall.objects.all())

    assert "1200.50" in reviewer.get(batch_of(calls)).text
    for address in (batch_of(calls), "/approvals/?tab=mine", f"/approvals/{calls[0].pk}/"):
        assert "Waiting for review" in asker.get(address).text
        assert "1200.50" not in asker.get(address).text
    assert "1200.50" not in post(asker, "decisions", calls, action="approve").text
    assert listed(asker, tab="all", q="1200.50") == []

    ToolCall.objects.update(review="expired", expires_at=None)
    page = asker.get(f"/approvals/{calls[0].pk}/").text
    assert "nobody reviewed it in time" in page
    assert "1200.50" not in page


def test_the_card_names_times_in_the_viewers_zone(agent, propose):
    change(person("approver1", "treasury"), time_zone="Asia/Tokyo")
    person("approver2", "directors")
    add_rule(
        agent, "before", approvers="treasury", escalate_to="directors", escalate_after_minutes=30
    )
    publish(agent)
    [call] = propose(5)
    ToolCall.objects.update(asked_at=datetime(2026, 3, 1, tzinfo=UTC))

    page = words(signed_in("approver1").get(batch_of([call])))

    assert "From 1 Mar 2026, 09:30 JST, directors may sign too." in page
    for fact in ("Pay the open bills", "They are due today.", "Pay an amount to a payee."):
        assert fact in page

    def card():
        return words(signed_in("approver1").get(f"/approvals/{call.pk}/"))

    call.run.blocks.update(text="")
    assert "It gave none." in card()
    call.run.blocks.all().delete()  # As retention does: then nobody knows whether it gave one.
    assert "It gave none." not in card()


def test_an_equal_write_is_flagged_without_saying_whose(agent, propose, api):
    client, colleague = signed_in("requester"), api("colleague")
    [call] = propose(5)
    card = f"/approvals/{call.pk}/"
    assert "duplicate" not in client.get(card).text

    [equal] = propose(5, by=colleague)
    assert "An equal call has been waiting since" in client.get(card).text
    colleague.approve({"id": equal.pk})
    colleague.finished({"id": equal.run_id})
    assert "An equal call was sent on" in client.get(card).text
    assert "colleague" not in client.get(card).text

    ToolCall.objects.filter(pk=equal.pk).update(sent_at=timezone.now() - timedelta(hours=25))
    assert "duplicate" not in client.get(card).text


def test_the_queue_of_unknown_outcomes_has_the_key_and_the_form(approvers, propose, ledger, api):
    [call], client = propose(5), signed_in("approver1")
    ledger.drops_next_reply = True
    post(client, "decisions", [call], action="approve")
    api("approver1").approval_in({"id": call.pk}, "unknown")

    page = client.get("/approvals/?tab=unknown")

    assert f"Idempotency key {call.pk}" in words(page)
    assert f"/approvals/{call.pk}/outcome" in page.text
    assert "It happened" not in signed_in("requester").get("/approvals/?tab=unknown").text
