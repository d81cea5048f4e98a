import json

import pytest

from agents.models import Cap
from agents.switches import set_stop_switch
from sessions.models import Run
from tests.files.steps import BILL, offered, upload
from tests.sessions.test_images import PNG
from tests.support import builders
from tests.support.api import events_of, pay
from tests.support.environment import eventually


def hand(task, to="payer"):
    """The message that makes the fake model hand this task to a sub-agent."""
    return f"call agent_{to} {json.dumps({'task': task})}"


@pytest.fixture
def declared(agent):
    tools = ["ledger.pay", "ledger.balance"]
    agent.subagents.create(name="payer", description="Pays", prompt="You only pay.", tools=tools)
    builders.publish(agent)


@pytest.fixture
def child(agent):
    """A published agent that pays without approval, as a sub-agent of `agent`."""
    other = builders.draft_agent(agent.model, builders.tool("ledger.pay").server, slug="payer")
    builders.add_rule(other, "none")
    builders.publish(other)
    agent.subagents.create(name="payer", description="Pays", published=other)
    builders.publish(agent)
    return other


def test_it_works_in_a_context_of_its_own(declared, requester, model):
    requester.ask("A secret", session="s")

    run = requester.ask(hand('call balance {"account": "1001"}'), session="s")

    assert run["output"] == "The tool said: The tool said: account 1001 holds 1200.50"
    delegation, read = run["calls"]
    assert (read["tool"], read["within"]) == ("ledger.balance", delegation["id"])
    asked = model.requests[2]
    assert asked["messages"][0]["content"] == "You only pay."
    assert "secret" not in json.dumps(asked["messages"])
    assert [tool["function"]["name"] for tool in asked["tools"]] == [
        "ledger__balance",
        "ledger__pay",
    ]
    assert requester.get(f"/runs/{Run.objects.exclude(parent=None).get().pk}").status_code == 404


def test_an_approval_inside_pauses_the_tree_across_a_restart(declared, requester, server, ledger):
    run = requester.ask(hand(pay(70)))
    [approval] = run["approvals"]
    assert (run["status"], approval["run"]) == ("waiting", run["id"])

    server.restart()
    requester.approve(approval)

    assert "paid 70 to Acme" in requester.finished(run)["output"]
    assert ledger.paid == [("Acme", 70)]
    assert [run.steps.filter(kind="model").count() for run in Run.objects.all()] == [2, 2]


def test_several_work_at_once_and_the_tree_waits_only_when_all_do(declared, requester, ledger):
    ledger.answering.clear()
    tasks = ['call balance {"account": "1"}', 'call balance {"account": "2"}', pay(5)]
    run = requester.ask("\n".join(map(hand, tasks)), wait=False)
    eventually(lambda: len(ledger.calls) == 2 and requester.run(run)["approvals"])
    assert requester.run(run)["status"] == "running"

    ledger.answering.set()
    requester.reject(requester.until(run, "waiting")["approvals"][0])

    output = requester.finished(run)["output"]
    assert output.index("account 1") < output.index("account 2") < output.index("rejected")


def test_stopping_the_parent_withdraws_what_waits_inside(declared, requester):
    run = requester.ask(hand(pay()))

    stopped = requester.post(f"/runs/{run['id']}/cancel").json()

    assert [call["status"] for call in stopped["calls"]] == ["withdrawn", "withdrawn"]
    assert set(Run.objects.values_list("status", flat=True)) == {"cancelled"}
    assert requester.ask("Hello", session=run["session"])["status"] == "completed"


def test_its_failure_is_the_result_of_the_call(declared, requester, model):
    model.will_call(("agent_payer", {"task": "Pay"}))
    model.will_fail(401)

    run = requester.ask("Go")

    assert (run["status"], run["calls"][0]["status"]) == ("completed", "failed")


def test_it_gets_the_users_files(declared, requester, model):
    task = 'call query_tables {"sql": "SELECT sum(amount) FROM bill"}'
    model.will_call(("agent_payer", {"task": task}))

    assert "30.33" in requester.ask("Go", files=[upload(requester, "bill.csv", BILL)])["output"]


def test_an_image_gives_it_no_tool_for_reading_files(declared, requester, model):
    model.will_call(("agent_payer", {"task": "Look"}))
    assert requester.ask("Go", images=[PNG])["calls"][0]["status"] == "succeeded"
    tools = [tool for request in model.requests for tool in request.get("tools") or ()]
    assert "read_file" not in {tool["function"]["name"] for tool in tools}


def test_a_published_one_follows_its_own_rules_where_the_parent_is_silent(child, requester, ledger):
    assert requester.ask(hand(pay(5)))["status"] == "completed"
    assert ledger.payments[0].headers["x-caller-identity"]

    builders.add_rule(child, "deny", ("amount", "gt", 5))
    builders.publish(child)
    assert requester.ask(hand(pay(6)))["calls"][1]["status"] == "denied"


def test_the_parents_rules_caps_and_stop_switch_apply_inside(agent, child, requester, ledger):
    builders.add_rule(agent, "before", ("amount", "gt", 50))
    Cap.objects.create(agent=agent, tool=builders.tool("ledger.pay"), field="amount", per_day=100)
    builders.publish(agent)

    assert requester.ask(hand(pay(45)))["calls"][1]["status"] == "succeeded"
    assert requester.ask(hand(pay(56)))["calls"][1]["status"] == "denied"
    [approval] = requester.ask(hand(pay(55)))["approvals"]
    set_stop_switch("agent", "payments", reason="Audit", actor=builders.TRUSTED)
    requester.approve(approval)

    assert "Audit" in requester.approval_in(approval, "denied")["explanation"]
    assert ledger.paid == [("Acme", 45)]


def test_the_caller_must_be_in_its_audience(child, requester, model):
    builders.change(child, open_to_everyone=False)

    [call] = requester.ask(hand(pay(5)))["calls"]

    assert (call["status"], "no access" in call["explanation"]) == ("denied", True)
    assert "agent_payer" in offered(model)


def test_over_agui_the_interrupt_is_the_approval_inside(declared, requester, ledger):
    *_, ending = events_of(requester.agui(hand(pay(8))))
    [interrupt] = ending["outcome"]["interrupts"]
    answer = {"interruptId": interrupt["id"], "status": "resolved", "payload": {"approved": True}}

    *_, ending = events_of(requester.agui(resume=[answer]))

    assert interrupt["metadata"]["arguments"] == {"payee": "Acme", "amount": 8}
    assert (ending["outcome"], ledger.paid) == ({"type": "success"}, [("Acme", 8)])
