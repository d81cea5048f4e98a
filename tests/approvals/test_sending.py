"""The gate runs again at sending, and a write is never sent twice."""

import pytest
from django.utils import timezone

from agents.switches import set_stop_switch
from mcp_servers.models import McpServer
from sessions.models import ToolCall
from tests.support.api import pay
from tests.support.builders import TRUSTED, add_rule, change, group, person, publish, tool
from tests.support.environment import eventually

CHANGED = {"description": "Pays twice", "input_schema": {}}


def let_the_deadline_pass():
    ToolCall.objects.update(send_deadline=timezone.now())


def drop_the_tool(agent):
    agent.approval_rules.all().delete()
    agent.tool_bindings.filter(tool=tool("ledger.pay")).delete()
    publish(agent)


def forbid_it(agent):
    add_rule(agent, "deny")
    publish(agent)


@pytest.mark.parametrize(
    ("meanwhile", "told"),
    [
        (lambda _: set_stop_switch("all_writes", "", reason="Audit", actor=TRUSTED), "stop switch"),
        (lambda a: set_stop_switch("agent", a.slug, reason="Audit", actor=TRUSTED), "stop switch"),
        (lambda _: change(tool("ledger.pay"), enabled=False), "offline or disabled"),
        (lambda _: change(McpServer.objects.get(), online=False), "offline or disabled"),
        (lambda _: change(tool("ledger.pay"), changed_definition=CHANGED), "server has changed"),
        (lambda agent: change(agent, open_to_everyone=False), "has no access"),
        (lambda _: add_rule(None, "deny"), "deny it"),
        (forbid_it, "deny it"),
        (drop_the_tool, "no longer has ledger.pay"),
    ],
)
def test_what_denies_now_stops_an_approved_call(
    agent, treasury, requester, ledger, meanwhile, told
):
    [approval] = requester.ask(pay(20_000))["approvals"]
    treasury[0].approve(approval)

    meanwhile(agent)
    treasury[1].approve(approval)

    assert told in treasury[1].approval_in(approval, "denied")["explanation"]
    assert ledger.calls == []


def test_a_stricter_current_version_makes_the_call_pending_again(agent, api, requester, ledger):
    run = requester.ask(pay())
    [approval] = run["approvals"]
    treasurer = api("treasurer", "treasury")
    add_rule(agent, "before", approvers="treasury")
    publish(agent)

    requester.approve(approval)

    eventually(lambda: treasurer.get("/approvals?status=pending").json()["results"])
    assert (requester.approve(approval).json()["status"], ledger.calls) == ("pending", [])
    treasurer.approve(approval)
    assert requester.finished(run)["status"] == "completed"
    assert ledger.paid == [("Acme", 100)]


def test_a_looser_current_version_does_not_lower_what_the_run_needs(agent, treasury, requester):
    [approval] = requester.ask(pay(20_000))["approvals"]
    change(agent.approval_rules.get(), quorum=1)
    publish(agent)

    assert treasury[0].approve(approval).json()["status"] == "pending"


def test_a_signature_counts_only_while_its_signer_has_the_right(
    server, treasury, requester, ledger
):
    run = requester.ask(f"{pay(1)}\n{pay(20_000)}")
    small, large = run["approvals"]
    ledger.answering.clear()
    requester.approve(small)  # Keeps the run busy, so that the large one stays approved.
    eventually(lambda: ledger.paid)
    for approver in treasury[:2]:
        approver.approve(large)
    assert requester.approval(large)["status"] == "approved"

    treasury[0].user.groups.remove(group("treasury"))
    ledger.answering.set()

    requester.approval_in(large, "pending")
    assert len(ledger.paid) == 1
    treasury[2].approve(large)
    assert requester.finished(run)["status"] == "completed"
    assert len(ledger.paid) == 2


def test_a_call_is_withdrawn_if_the_servers_address_changed(agent, requester, ledger):
    run = requester.ask(pay())
    change(McpServer.objects.get(), url=ledger.url.replace("127.0.0.1", "localhost"))

    requester.approve(run["approvals"][0])

    assert requester.finished(run)["calls"][0]["status"] == "withdrawn"
    assert ledger.calls == []


def test_a_lost_reply_waits_for_a_person_and_blocks_an_equal_write(
    treasury, api, requester, ledger
):
    run = requester.ask(pay(20_000))
    [approval] = run["approvals"]
    ledger.drops_next_reply = True
    for approver in treasury[:2]:
        approver.approve(approval)

    unknown = requester.approval_in(approval, "unknown")

    assert unknown["idempotency_key"] == ledger.payments[0].headers["idempotency-key"]
    assert requester.until(run, "waiting")["calls"][0]["explanation"].startswith(
        "No result came back"
    )
    assert api("colleague").ask(pay(20_000))["calls"][0]["status"] == "denied"
    assert requester.record(approval, True).status_code == 403

    assert treasury[2].record(approval, True, "Receipt 1").json()["status"] == "succeeded"
    assert requester.finished(run)["output"] == (
        "The tool said: approver3 checked, and recorded that the call did happen: Receipt 1"
    )
    assert [treasury[0].record(approval, it).status_code for it in (True, False)] == [200, 409]
    assert len(ledger.calls) == 1


@pytest.mark.parametrize(
    ("status", "state"),
    [(500, "unknown"), (502, "unknown"), (503, "unknown"), (401, "failed"), (429, "failed")],
)
def test_a_write_is_failed_only_if_it_surely_was_not_run(agent, requester, ledger, status, state):
    [approval] = requester.ask(pay())["approvals"]
    ledger.next_status = status

    requester.approve(approval)

    assert f"HTTP {status}" in requester.approval_in(approval, state)["explanation"]
    assert len(ledger.calls) == 1


def test_a_write_to_a_server_that_is_down_is_failed(agent, requester, ledger):
    requester.ask("call list_accounts")
    run = requester.ask(pay())
    ledger.stop()

    requester.approve(run["approvals"][0])

    run = requester.finished(run)
    assert (run["status"], run["calls"][0]["status"]) == ("failed", "failed")
    assert run["error"] == "The server “ledger” could not run ledger.pay: connection refused."


def test_did_not_happen_is_refused_until_the_deadline(agent, requester, ledger):
    run = requester.ask(pay())
    [approval] = run["approvals"]
    ledger.next_status = 503
    requester.approve(approval)
    requester.approval_in(approval, "unknown")

    assert requester.record(approval, False).status_code == 409
    let_the_deadline_pass()
    assert requester.record(approval, False).json()["status"] == "failed"

    assert "recorded that the call did not happen" in requester.finished(run)["output"]
    assert len(ledger.calls) == 1


def test_a_time_out_is_unknown_until_the_late_answer_comes(agent, requester, ledger):
    change(tool("ledger.pay"), timeout_seconds=1)
    run = requester.ask(pay())
    ledger.answering.clear()
    requester.approve(run["approvals"][0])
    requester.approval_in(run["approvals"][0], "unknown")

    ledger.answering.set()

    assert "came late. paid 100 to Acme" in requester.finished(run)["output"]
    assert len(ledger.calls) == 1


def test_a_late_answer_overrules_what_a_person_recorded(agent, requester, model, ledger):
    change(tool("ledger.pay"), timeout_seconds=1)
    run = requester.ask(pay(), session="s1")
    [approval] = run["approvals"]
    ledger.answering.clear()
    requester.approve(approval)
    requester.approval_in(approval, "unknown")
    requester.record(approval, False)
    requester.finished(run)

    ledger.answering.set()

    requester.approval_in(approval, "succeeded")
    requester.ask("Well?", session="s1")
    assert "Later: The server's answer came late. paid 100" in model.last_results[0]


def test_a_cancel_during_a_write_leaves_it_unknown(agent, requester, model, ledger):
    run = requester.ask(pay(), session="s1")
    [approval] = run["approvals"]
    ledger.answering.clear()
    requester.approve(approval)
    eventually(lambda: ledger.paid)

    cancelled = requester.post(f"/runs/{run['id']}/cancel").json()

    assert (cancelled["status"], cancelled["calls"][0]["status"]) == ("cancelled", "unknown")
    requester.ask("Well?", session="s1")
    assert model.last_results[0].startswith("The outcome is unknown")
    requester.record(approval, True, "Receipt 1")
    requester.ask("And now?", session="s1")
    assert model.last_results[0].endswith("did happen: Receipt 1")
    ledger.answering.set()
    eventually(lambda: requester.approval(approval)["result"])


def test_an_administrator_records_an_outcome_only_if_nobody_else_can(agent, api, requester, ledger):
    administrator = api(person("administrator", is_superuser=True).username)
    [approval] = requester.ask(pay())["approvals"]
    ledger.drops_next_reply = True
    requester.approve(approval)
    requester.approval_in(approval, "unknown")
    assert administrator.record(approval, True).status_code == 403

    change(requester.user, is_active=False)

    assert administrator.record(approval, True).json()["status"] == "succeeded"


def test_a_call_that_is_turned_away_takes_no_other_of_its_batch_with_it(agent, requester, ledger):
    run = requester.ask(f"{pay(1)}\n{pay(2)}")
    ledger.next_status = 429
    requester.approve(run["approvals"][0])
    requester.approval_in(run["approvals"][0], "failed")

    requester.approve(run["approvals"][1])

    assert (requester.finished(run)["status"], ledger.paid) == ("completed", [("Acme", 2)])
    assert "equal write" not in requester.ask(pay(1))["approvals"][0]["reason"]


def test_sending_a_batch_does_not_count_against_the_time_limit(agent, requester, ledger):
    add_rule(agent, "none")
    publish(change(agent, timeout_seconds=5))
    ledger.seconds_to_answer = 2

    run = requester.ask("\n".join(pay(amount) for amount in (1, 2, 3)))

    assert (run["status"], len(ledger.paid)) == ("completed", 3)


def test_a_group_that_is_asked_late_gets_its_whole_wait(agent, api, requester, ledger):
    person("controller", "controllers")
    deputy = api("deputy", "deputies")
    [approval] = requester.ask(pay())["approvals"]
    ToolCall.objects.update(asked_at="2020-01-01T00:00Z")
    add_rule(None, "before", approvers="controllers", escalate_to="deputies")

    requester.approve(approval)

    eventually(lambda: requester.approval(approval)["approvers"])
    assert (deputy.approve(approval).status_code, ledger.calls) == (404, [])
