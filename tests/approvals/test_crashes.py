"""SIGKILL at random points of a payment turn. Set TEST_CRASH_ROUNDS for more rounds."""

import os
import random
import threading
import time
from collections import Counter
from contextlib import suppress

import httpx
import pytest

from config.core import audit
from sessions.models import Run, ToolCall
from tests.support.api import pay
from tests.support.builders import add_rule, publish
from tests.support.cluster import approvers_of
from tests.support.environment import eventually

ROUNDS = int(os.environ.get("TEST_CRASH_ROUNDS", "6"))
LEDGER_SECONDS = 0.04


class Turn(threading.Thread):
    """A requester and two approvers, who repeat themselves for as long as no answer comes."""

    def __init__(self, number, requester, approvers, *, is_approved):
        super().__init__(daemon=True)
        self.payee, self.is_approved = f"payee-{number}", is_approved
        self.requester, self.approvers = requester, approvers

    def run(self):
        options = {
            "json": {"message": pay(500, self.payee)},
            "headers": {"Idempotency-Key": self.payee},
        }
        run = insist(lambda: self.requester.post("/agents/payments/runs", **options)).json()
        [approval] = run["approvals"]
        insist(lambda: self.approvers[0].approve(approval))
        second = self.approvers[1].approve if self.is_approved else self.approvers[1].reject
        insist(lambda: second(approval))
        insist(lambda: self.requester.get(f"/runs/{run['id']}/events"))


def insist(request):
    def attempt():
        with suppress(httpx.TransportError):
            return request().raise_for_status()

    return eventually(attempt, timeout=120)


@pytest.mark.timeout(120 + 30 * ROUNDS)
def test_no_crash_pays_twice_or_without_approval(agent, server, second_server, api, ledger):
    chance = random.Random(7)
    servers = (server, second_server)
    people = {
        at: (api("requester", at=at), [api(f"approver{n}", "treasury", at=at) for n in (1, 2)])
        for at in servers
    }
    add_rule(agent, "before", approvers="treasury", quorum=2)
    publish(agent)
    ledger.seconds_to_answer = LEDGER_SECONDS
    turns, struck = [], Counter()

    def begin(at, *, is_approved=True):
        turns.append(turn := Turn(len(turns), *people[at], is_approved=is_approved))
        turn.start()
        return turn

    for _ in range(ROUNDS):
        victim = chance.choice(servers)
        # An undisturbed turn warms the new process, and shows how long a turn takes here.
        for _ in range(2):
            began = time.monotonic()
            begin(victim).join()
        duration = time.monotonic() - began
        turn = begin(victim, is_approved=chance.random() < 0.85)
        time.sleep(chance.uniform(0, duration))
        killed = servers if chance.random() < 0.3 else (victim,)
        for each in killed:
            each.kill()
        call = ToolCall.objects.filter(arguments__contains=f'"{turn.payee}"').first()
        struck[call.state if call else "before the call"] += 1
        for each in killed:
            each.start()
        turn.join()
    eventually(lambda: not Run.objects.filter(status="running").exists(), timeout=60)

    calls = {call.arguments["payee"]: call for call in ToolCall.objects.select_related("run")}
    paid = Counter(payment.payee for payment in ledger.payments)
    assert len(calls) == ToolCall.objects.count() == Run.objects.count() == len(turns)
    assert set(paid.values()) == {1}
    for turn in turns:
        call = calls[turn.payee]
        if not turn.is_approved:
            assert (call.state, paid[turn.payee]) == ("rejected", 0)
        elif call.state != "unknown":
            assert (call.state, paid[turn.payee]) == ("succeeded", 1)
        assert call.run.status == ("waiting" if call.state == "unknown" else "completed")
    for payment in ledger.payments:
        assert approvers_of(payment) == ["approver1", "approver2"]
    audit.verify_chain()

    unknown = [call for call in calls.values() if call.state == "unknown"]
    ToolCall.objects.filter(state="unknown").update(send_deadline="2020-01-01T00:00Z")
    requester, approvers = people[server]
    for call in unknown:
        approvers[0].record({"id": call.pk}, bool(paid[call.arguments["payee"]]))
        assert requester.finished({"id": call.run_id})["status"] == "completed"
    assert len(ledger.payments) == paid.total()
    unpaid = sum(not paid[call.arguments["payee"]] for call in unknown)
    print(f"{ROUNDS} kills, by the call's state at the kill: {dict(struck)}")
    print(f"{paid.total()} payments, none twice; {len(unknown)} unknown, {unpaid} of them not paid")
