import pytest

from tests.files.steps import offered
from tests.support import builders
from tests.support.api import pay

PLAN = ("propose_plan", {"steps": ["Check the balance", "Pay Acme"]})
PAY = ("ledger__pay", {"payee": "Acme", "amount": 5})


@pytest.fixture
def planning(agent):
    builders.publish(builders.change(agent, plan_mode=True))


def test_it_only_reads_until_the_plan_is_accepted(planning, requester, model, ledger):
    model.will_call(PAY, ("ledger__balance", {"account": "1"}))
    model.will_call(PLAN)
    run = requester.ask("Pay Acme")
    assert [call["status"] for call in run["calls"]] == ["denied", "succeeded", "pending"]
    assert ("ledger__balance" in offered(model), "ledger__pay" in offered(model)) == (True, False)
    assert run["plan"] == []

    model.will_call(("update_plan", {"step": 1, "status": "done"}), PAY)
    requester.approve(run["approvals"][0])
    run = requester.until(requester.until(run, "waiting"), "waiting")

    assert "ledger__pay" in offered(model)
    assert [step["status"] for step in run["plan"]] == ["done", "to_do"]
    assert (run["approvals"][1]["status"], ledger.paid) == ("pending", [])


def test_a_rejected_plan_unlocks_nothing(planning, requester, model):
    model.will_call(PLAN)
    run = requester.ask("Pay Acme")
    model.will_call(PAY)
    requester.reject(run["approvals"][0], "Check the contract first")

    assert requester.finished(run)["calls"][1]["status"] == "denied"
    assert "Check the contract first" in model.last_results[0]


def test_each_request_needs_its_own_plan(planning, requester, model):
    model.will_call(PLAN)
    run = requester.ask("Pay Acme")
    requester.approve(run["approvals"][0])
    requester.finished(run)
    model.will_call(PAY)

    assert requester.ask("More", session=run["session"])["calls"][0]["status"] == "denied"


def test_a_sub_agent_is_no_way_round_it(agent, planning, requester, model):
    agent.subagents.create(name="payer", description="Pays", prompt="Pay", tools=["ledger.pay"])
    builders.publish(agent)
    model.will_call(("agent_payer", {"task": pay()}))

    assert [call["status"] for call in requester.ask("Go")["calls"]] == ["denied"]


def test_a_header_turns_it_on_for_one_run(agent, api, model):
    model.will_call(PAY)

    answer = api("developer", "run_overriders").post(
        "/agents/payments/runs", json={"message": "Go"}, headers={"X-Enable-Plan": "true"}
    )

    assert answer.json()["calls"][0]["status"] == "denied"
