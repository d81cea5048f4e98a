"""Two server processes, and people who act at the same moment."""

from functools import partial

from agents.switches import set_stop_switch
from config.core import audit
from tests.support.api import at_once, pay
from tests.support.builders import TRUSTED, add_rule, publish, tool


def test_twenty_simultaneous_approvals_give_one_payment(
    treasury, server, second_server, api, requester, ledger
):
    approvers = [
        api(f"approver{number % 5}", "treasury", at=(server, second_server)[number % 2])
        for number in range(20)
    ]
    run = requester.ask(pay(20_000))

    responses = at_once(*(partial(each.approve, run["approvals"][0]) for each in approvers))

    signers = [each["user"] for each in requester.finished(run)["approvals"][0]["signatures"]]
    expected = [200 if each.user.username in signers else 409 for each in approvers]
    assert ([response.status_code for response in responses], len(signers)) == (expected, 2)
    assert (ledger.paid, len(ledger.calls)) == ([("Acme", 20_000)], 1)
    audit.verify_chain()


def test_approve_racing_reject_gives_one_consistent_result(
    treasury, second_server, api, requester, ledger
):
    objector, expected = api("approver3", at=second_server), []
    for amount in range(20_001, 20_011):
        run = requester.ask(pay(amount))
        [approval] = run["approvals"]
        treasury[0].approve(approval)

        approved, rejected = at_once(
            partial(treasury[1].approve, approval), partial(objector.reject, approval)
        )

        statuses = (approved.status_code, rejected.status_code)
        state = requester.finished(run)["calls"][0]["status"]
        assert (statuses, state) in (((200, 409), "succeeded"), ((409, 200), "rejected"))
        expected += [("Acme", amount)] if state == "succeeded" else []
    assert ledger.paid == expected


def test_concurrent_runs_cannot_overshoot_a_cap_or_repeat_a_write(
    agent, server, second_server, api, ledger
):
    add_rule(agent, "none")
    agent.caps.create(tool=tool("ledger.pay"), field="amount", per_day=350)
    publish(agent)
    clients = [api(f"user{n}", at=(server, second_server)[n % 2]) for n in range(12)]

    at_once(*(partial(client.ask, pay(1)) for client in clients))
    assert ledger.paid == [("Acme", 1)]

    at_once(*(partial(client.ask, pay(100, client.user.username)) for client in clients))
    assert sum(amount for _payee, amount in ledger.paid) == 301


def test_simultaneous_messages_start_one_run(agent, server, second_server, api, model):
    clients = [api("requester", at=(server, second_server)[n % 2]) for n in range(8)]
    body = {"message": pay(), "session": "s1"}

    responses = at_once(*(partial(c.post, "/agents/payments/runs", json=body) for c in clients))
    assert sorted(response.status_code for response in responses) == [200] + [409] * 7

    options = {"json": {"message": pay()}, "headers": {"Idempotency-Key": "k"}}
    responses = at_once(*(partial(c.post, "/agents/payments/runs", **options) for c in clients))
    assert len({response.json()["id"] for response in responses}) == 1
    assert len(model.requests) == 2


def test_a_stop_switch_governs_the_next_call_in_every_process(
    agent, second_server, api, requester, ledger
):
    add_rule(agent, "none")
    publish(agent)
    clients = [requester, api("requester", at=second_server)]
    for amount, client in enumerate(clients, 1):
        client.ask(pay(amount))

    set_stop_switch("all_writes", "", reason="Bank outage", actor=TRUSTED)

    assert [client.ask(pay(9))["calls"][0]["status"] for client in clients] == ["denied"] * 2
    assert len(ledger.paid) == 2
