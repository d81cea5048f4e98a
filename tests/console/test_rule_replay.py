from datetime import timedelta

import pytest
from django.utils import timezone

from agents.switches import set_stop_switch
from config.core.console.base import page_of
from config.core.models import AuditEntry
from sessions import replay
from sessions.models import ToolCall
from tests.support import builders
from tests.support.api import pay


@pytest.fixture
def calls(agent, api):
    """Three calls under version 1, and a draft that loosens one and tightens another."""
    requester = api("requester")
    requester.ask(pay(20, "Small <Supplies>"))
    requester.ask(pay(500, "Middling"))
    api("publisher").ask(pay(9000, "Large"))
    requester.ask('call pay {"payee": "Malformed"}')
    builders.add_rule(agent, "none", ("amount", "lte", 50))
    builders.add_rule(agent, "deny", ("amount", "gt", 1000))


def review(client, agent):
    return client.get(page_of(agent, "publish")).text


def test_a_reader_sees_each_changed_call_looser_ones_first(calls, agent, sign_in):
    set_stop_switch("tool", "ledger.pay", reason="Month end", actor=builders.TRUSTED)
    page = review(sign_in("reader", "publishers", "conversation_readers"), agent)

    assert "treat 2 of 3 recent calls differently" in page
    assert (
        page.index("may let more through") < page.index("Small &lt;Supplies") < page.index("Large")
    )
    assert "Middling" not in page
    entry = AuditEntry.objects.get(action="replay.read")
    assert (entry.actor, len(entry.payload["calls"])) == ("reader", 2)


def test_others_see_counts_and_only_their_own_calls(calls, agent, publisher):
    page = review(publisher, agent)

    assert ("Looser" in page, "Large" in page, "Supplies" in page) == (True, True, False)
    assert "1 of these calls is from another person" in page
    assert not AuditEntry.objects.filter(action="replay.read").exists()


def test_rehearsals_and_calls_past_the_bounds_are_left_out(calls, agent, publisher, monkeypatch):
    small, middling = ToolCall.objects.order_by("created_at").values_list("pk", flat=True)[:2]
    monkeypatch.setattr(replay, "MAX_CALLS", 2)
    assert "treat 1 of 2 recent calls" in review(publisher, agent)

    ToolCall.objects.filter(pk=small).update(created_at=timezone.now() - timedelta(days=31))
    ToolCall.objects.filter(pk=middling).update(rehearsal=True)
    assert "treat 1 of 1 recent call " in review(publisher, agent)


def test_a_new_cap_shows_the_calls_that_it_would_have_denied(agent, requester, publisher):
    builders.add_rule(agent, "none")
    builders.publish(agent)
    for amount in (60, 70, 30):
        requester.ask(pay(amount))
    agent.caps.create(tool=builders.tool("ledger.pay"), field="amount", per_day=100)

    assert "treat 1 of 3 recent calls" in review(publisher, agent)
