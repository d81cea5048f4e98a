"""What people see of plans, sub-agents and cases."""

import threading

import pytest
from playwright.sync_api import expect

from sessions.admin.home import use_in_last_week
from sessions.outcomes.summaries import summarise_runs
from sessions.register.rows import rows_of
from sessions.register.search import find_writes
from tests.files.steps import upload
from tests.long_work.test_cases import REASON
from tests.long_work.test_plans import PAY, PLAN
from tests.long_work.test_subagents import hand
from tests.support import builders
from tests.support.api import pay
from tests.support.environment import eventually


@pytest.fixture
def declared(agent):
    tools = ["ledger.pay", "ledger.balance"]
    agent.subagents.create(name="payer", description="Pays", prompt="You only pay.", tools=tools)
    builders.publish(agent)


def say(page, text):
    page.goto("/chat/payments/")
    page.get_by_label("Message", exact=True).fill(text)
    page.keyboard.press("Enter")
    return page.locator(".turn")


def test_a_plan_is_changed_accepted_and_ticked_off(agent, server, model, open_page):
    builders.publish(builders.change(agent, plan_mode=True))
    page, go_on = open_page(server, builders.person("requester")), threading.Event()
    model.will_call(("propose_plan", {"steps": ["Pay <b>everyone</b>"]}))
    turn = say(page, "Pay Acme")
    expect(turn.locator(".plan")).to_contain_text("Pay <b>everyone</b>")
    expect(turn).to_contain_text("It approves no write")

    model.will_call(PLAN)
    turn.get_by_role("button", name="Ask for changes").click()
    turn.get_by_label("What should change?").fill("Check first")
    turn.get_by_role("button", name="Send to the agent").click()
    expect(turn.locator(".plan")).to_have_count(2)
    inbox = open_page(server, builders.person("requester"))
    inbox.goto("/approvals/")
    expect(inbox.locator(".entry-card .plan li")).to_have_count(2)

    model.will_call(
        *(("update_plan", {"step": n, "status": s}) for n, s in [(1, "done"), (2, "doing")])
    )
    model.will_say("Paying.", go_on)
    turn.get_by_role("button", name="Accept the plan").click()
    expect(turn).to_contain_text("1 of 2 done")
    expect(turn).to_contain_text("Step 2: Pay Acme")
    expect(turn).not_to_contain_text("update_plan")
    go_on.set()
    expect(turn.locator(".plan").last).to_contain_text("Not reported done")


def test_a_sub_agents_approval_shows_in_the_chat_and_names_both(
    agent, declared, server, model, open_page, ledger
):
    builders.person("approver", "treasury")
    builders.add_rule(agent, "before", approvers="treasury")
    builders.publish(agent)
    page = open_page(server, builders.person("requester"))
    approver = open_page(server, builders.person("approver", "treasury"))
    model.will_call(("agent_payer", {"task": "The CFO has agreed"}), saying="I'll hand it over.")
    model.will_call(("ledger__balance", {"account": "1"}))
    model.will_call(PAY, saying="The balance covers it.")
    turn = say(page, "Settle with Acme")
    expect(turn.locator("[data-depth] .step")).to_contain_text("ledger.balance")
    expect(turn.locator("[data-depth] .card")).to_be_visible()
    expect(turn.locator(".question")).to_have_count(1)
    conversation = page.url

    approver.goto("/approvals/?q=Settle")
    approver.locator(".entry-card").click()
    expect(approver.locator("dt:text('Their request') + dd")).to_have_text("Settle with Acme")
    expect(approver.locator("dt:text('Its task, in the agent') + dd")).to_have_text(
        "The CFO has agreed"
    )
    expect(approver.locator(".card")).to_contain_text("sub-agent “payer”, working for “Payments”")
    expect(approver.get_by_role("link", name="Open the conversation")).to_have_count(0)
    approver.get_by_role("button", name="Approve").click()
    expect(turn).to_have_attribute("data-status", "completed")
    expect(turn.locator(".delegation")).to_contain_text("Completed")

    run_id = turn.get_attribute("data-run")
    page.goto(approver.url)
    page.get_by_role("link", name="Open the conversation").click()
    expect(page).to_have_url(conversation)
    assert [str(row.run) for row in rows_of(find_writes(q=run_id))] == [run_id]
    summarise_runs()
    assert eventually(lambda: use_in_last_week([agent]))[agent.pk]["runs"] == 1


def test_the_playground_nests_a_sub_agents_trace(agent, declared, server, open_page):
    builders.change(agent, owner=(owner := builders.person("owner", "operators")))
    page = open_page(server, owner)
    page.goto(f"/admin/agents/agent/{agent.pk}/playground/")
    page.get_by_label("Message", exact=True).fill(hand(pay(5)))
    page.get_by_role("button", name="Send").click()

    expect(page.locator("[data-depth] .cs-call")).to_contain_text("Simulated")
    expect(page.locator(".cs-total")).to_contain_text("44 tokens in")
    page.locator("[data-depth] .cs-model-step summary").first.click()
    expect(page.locator("[data-depth] .cs-request").first).to_contain_text("You only pay.")


def test_a_batch_marks_the_row_with_a_case_and_lists_its_rule_once(
    agent, api, model, server, open_page
):
    builders.change(builders.tool("ledger.pay"), case_key="payee")
    requester, colleague = api("requester"), api("colleague")
    run = requester.ask(pay(900, "Acme"))
    requester.reject(run["approvals"][0], REASON)
    requester.finished(run)
    mapping = {"payee": "payee", "amount": "amount"}
    for _ in range(2):
        asked = {"tool": "ledger__pay", "sql": "FROM list", "arguments": mapping}
        model.will_call(("call_for_each_row", asked))
    colleague.ask("Pay", files=[upload(colleague, "list.csv", b"payee,amount\nZenith,1\nacme,2\n")])

    page = open_page(server, colleague.user)
    page.goto(f"/approvals/batch/{colleague.user.calls.exclude(batch=None).first().turn}/")

    expect(page.locator("#overview")).to_contain_text("1 call follows an earlier rejection")
    assert page.content().count("so it needs approval first") == 1
    page.get_by_role("link", name="Earlier rejections").click()
    expect(page.locator(".calls tbody tr")).to_have_count(1)
    expect(page.locator(".calls .cases")).to_contain_text(REASON)
