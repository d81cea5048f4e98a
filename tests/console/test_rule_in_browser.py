from playwright.sync_api import expect

from config.core.console.base import page_of
from tests.support import builders
from tests.support.console_steps import save

SENTENCE = (
    "When ledger.pay_bills is called and the sum of lines.amount is more than 10,000, "
    "first get approval from 2 of treasury."
)


def test_an_operator_builds_simulates_and_publishes_a_rule_on_a_sum(
    server, open_page, agent, requester
):
    operator = builders.person("operator", "operators", "publishers")
    builders.change(agent, owner=operator)
    builders.person("approver1", "treasury")
    builders.person("approver2", "treasury")
    lines = '[{"bill": "B-1", "amount": 6000}, {"bill": "B-2", "amount": 6000}]'
    message = f'call pay_bills {{"payee": "Acme", "lines": {lines}}}'
    requester.ask(message)
    page = open_page(server, operator)

    page.goto(page_of(agent, "approvals"))
    page.get_by_role("link", name="Add a rule").click()
    page.get_by_label("Tool", exact=True).select_option(label="ledger.pay_bills")
    first, second = (page.get_by_role("group", name=f"Condition {n}") for n in (1, 2))
    page.get_by_role("button", name="Add a condition").click()
    expect(first.get_by_label("Field")).to_be_focused()
    page.get_by_role("button", name="Add a condition").click()
    second.get_by_label("Field").select_option(label="lines → amount (in a list)")
    second.get_by_label("Look at").select_option(label="the sum")
    second.get_by_label("Comparison").select_option(label="is more than")
    second.get_by_label("Value").fill("10,000")
    expect(page.locator("#sentence")).to_contain_text("can be read in two ways")
    first.get_by_role("button", name="Remove").click()
    first.get_by_label("Value").fill("10000")
    page.get_by_label("Approver group").select_option(label="treasury")
    page.get_by_label("Signatures needed").fill("2")
    page.get_by_label("Expires after").select_option(label="4 hours")
    expect(page.locator("#sentence")).to_have_text(SENTENCE)
    save(page)
    expect(page.get_by_role("region", name="Rules", exact=True)).to_contain_text(SENTENCE)

    page.get_by_role("link", name="Simulator").click()
    page.get_by_label("Tool", exact=True).select_option("ledger.pay_bills")
    page.get_by_label("payee").fill("Acme")
    page.get_by_role("button", name="Add an item").click()
    expect(page.get_by_role("group", name="Item 2")).to_be_visible()
    for number, amount in ((1, "6000"), (2, "4000")):
        item = page.get_by_role("group", name=f"Item {number}")
        item.get_by_label("bill").fill(f"B-{number}")
        item.get_by_label("amount").fill(amount)
    in_draft = page.get_by_role("region", name="Draft")
    expect(in_draft).to_contain_text("The tool's effect")
    item.get_by_label("amount").fill("4000.01")
    expect(in_draft).to_contain_text("2 of treasury")
    expect(page.get_by_role("region", name="Live version 1")).to_contain_text("person who asked")

    page.get_by_role("link", name="Publish", exact=True).click()
    expect(page.get_by_text("treat 1 of 1 recent call differently")).to_be_visible()
    page.get_by_role("button", name="Publish").click()
    expect(page.get_by_text("Live v2")).to_be_visible()
    run = requester.ask(message.replace("Acme", "Globex"))
    assert run["approvals"][0]["reason"] == SENTENCE
