from playwright.sync_api import expect

from tests.console.test_agents import live_number
from tests.support import builders
from tests.support.api import pay
from tests.support.console_steps import save


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def request_review(page, note):
    follow(page, "Publish")
    page.get_by_label("Note").fill(note)
    press(page, "Request review")
    expect(page.get_by_text("Waiting for review")).to_be_visible()


def open_request(page):
    page.goto("/admin/")
    page.locator("#nav-sidebar-apps").get_by_role("link", name="Review requests").click()
    page.get_by_role("row").filter(has_text="Waiting for review").get_by_role("link").click()


def test_an_operator_builds_and_tries_and_a_second_person_releases(
    server, open_page, model, ledger
):
    main = builders.add_model(model.api_base)
    builders.add_server(ledger.url)
    operator = open_page(server, builders.person("operator", "operators"))
    publisher = open_page(server, builders.person("publisher", "publishers"))

    operator.goto("/admin/agents/agent/add/")
    operator.locator("#id_name").press_sequentially("Payments")
    operator.get_by_label("Instructions").fill("Pay suppliers on Mondays.")
    operator.get_by_label("ledger.pay", exact=True).check()
    operator.get_by_label("A second person reviews each version").check()
    save(operator)
    expect(operator.get_by_text("Never published")).to_be_visible()

    follow(operator, "Test")
    operator.get_by_label("Message", exact=True).fill(pay(75))
    press(operator, "Send")
    expect(operator.get_by_text("Simulated: nothing was sent")).to_be_visible()
    assert ledger.calls == []

    request_review(operator, "First version")
    open_request(publisher)
    press(publisher, "Approve and publish")
    expect(publisher.get_by_text("Published as")).to_be_visible()

    follow(operator, "Open the agent")
    follow(operator, "Build")
    operator.get_by_label("Instructions").fill("Pay suppliers on Fridays.")
    save(operator)
    request_review(operator, "Move the weekly run")
    open_request(publisher)
    expect(publisher.locator("del")).to_have_text("Mondays")
    expect(publisher.locator("ins")).to_have_text("Fridays")
    press(publisher, "Approve and publish")
    follow(publisher, "Open the agent")
    expect(publisher.get_by_text("Live v2")).to_be_visible()

    press(publisher, "Roll back to v1")
    expect(publisher.get_by_text("Live v1")).to_be_visible()
    assert live_number(main.agents.get()) == 1
