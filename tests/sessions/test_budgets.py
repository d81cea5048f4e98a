"""Budgets in the running server."""

import threading
from functools import partial

from playwright.sync_api import expect

from agents.models import Meter
from sessions.models import Run
from tests.support import builders
from tests.support.api import at_once, events_of, pay
from tests.support.budgets import add_budget
from tests.support.builders import change
from tests.support.environment import eventually

RUNS = "/agents/payments/runs"


def test_an_approved_write_is_sent_once_although_the_budget_ran_out(agent, ledger, requester):
    budget = add_budget("Each", "everyone", 13, period="month")
    waiting = requester.ask(pay())

    for refused in (requester.post(RUNS, json={"message": "Hi"}), requester.agui("Hi")):
        assert (refused.status_code, refused.json()["code"]) == (429, "over_budget")
        assert int(refused.headers["Retry-After"]) > 0
    assert requester.approve(waiting["approvals"][0]).status_code == 200

    stopped = requester.finished(waiting)
    assert "“Each” (13 tokens a month) is used up" in stopped["error"]
    assert "These writes had already been sent: ledger.pay" in stopped["error"]
    assert requester.post(f"/runs/{waiting['id']}/continue").status_code == 429
    change(budget, amount=30)
    assert requester.post(f"/runs/{waiting['id']}/continue").status_code == 200
    assert requester.until(waiting, "completed")
    assert len(ledger.payments) == 1
    warned = requester.post(RUNS, json={"message": "Hi"})
    assert f"budget={budget.pk}; percent=86; resets=" in warned.headers["X-Budget-Warning"]


def test_processes_share_a_limit_on_runs_exactly(agent, api, second_server):
    add_budget("Agent", "agent", 5, "runs", "month", agent=agent)
    clients = [api("first"), api("second", at=second_server)] * 6

    answers = at_once(*(partial(each.post, RUNS, json={"message": "Hi"}) for each in clients))

    assert sorted(each.status_code for each in answers) == [200] * 5 + [429] * 7
    assert Meter.objects.values_list("runs", "tokens").get() == (5, 65)


def test_a_stopped_answer_and_a_subagents_steps_count(agent, model, requester):
    agent.subagents.create(name="checker", description="Checks", prompt="Check.")
    builders.publish(agent)
    add_budget("Each", "everyone", 10**6, period="month")
    model.will_call(("agent_checker", {"task": "Check"}))
    assert requester.ask("Go")["status"] == "completed"
    assert (Run.objects.count(), Meter.objects.get().tokens) == (2, 39)

    model.will_say("Half an answer", never := threading.Event())
    run = requester.ask("Again", wait=False)
    with requester.events(run) as stream:
        next(event for event in events_of(stream) if event["type"] == "TEXT_MESSAGE_CONTENT")
    requester.post(f"/runs/{run['id']}/cancel")

    assert eventually(lambda: Meter.objects.get().tokens > 39)
    never.set()


def test_the_chat_warns_once_and_keeps_what_was_typed(agent, server, open_page):
    add_budget("Each", "everyone", 15, period="month")
    page = open_page(server, builders.person("requester"))
    page.goto("/chat/payments/")
    box = page.get_by_role("textbox", name="Message")

    for count, text in enumerate(["One", "Two"], 1):
        box.fill(text), box.press("Enter")
        expect(page.get_by_role("button", name="Regenerate")).to_have_count(1)
        eventually(lambda: Run.objects.filter(status="completed").count() == count)  # noqa: B023
        expect(page.get_by_role("button", name="Send")).to_be_visible()
        expect(page.get_by_text("% used. It resets at")).to_have_count(1)
    box.fill("Three"), box.press("Enter")

    expect(page.locator(".dock [data-problem]").first).to_contain_text("is used up")
    expect(box).to_have_value("Three")
    with page.expect_response(lambda response: response.request.method == "POST") as answered:
        page.get_by_role("button", name="Regenerate").click()
    assert (answered.value.status, "retry-after" in answered.value.headers) == (429, True)
    assert Run.objects.filter(replaced_by=None).count() == Run.objects.count() == 2
