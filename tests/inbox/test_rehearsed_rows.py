from playwright.sync_api import expect

from config.core.console.base import page_of
from tests.batches.conftest import MAPPING, books, facts, invoices, ledger  # noqa: F401
from tests.console.test_playground import say
from tests.support.builders import change, person
from tests.support.knowledge import add_base, add_document

# ruff: noqa: F811


def test_the_playground_shows_a_batch_as_one_card(agent, facts, server, open_page, model, books):
    change(agent, owner=person("operator", "operators"))
    add_document(base := add_base(), "list.csv", invoices(30).decode())
    agent.knowledge_bindings.create(base=base)
    asked = {"tool": "ledger__pay_invoice", "sql": "SELECT * FROM list_r1", "arguments": MAPPING}
    model.will_call(("call_for_each_row", asked))
    page = open_page(server, agent.owner)
    page.goto(page_of(agent))

    say(page, "Pay the list")

    expect(page.locator(".cs-call")).to_contain_text("Simulated · 30")
    expect(page.locator(".cs-call")).to_contain_text("226.5")
    page.get_by_role("link", name="Open the rows").click()
    expect(page.locator("tbody tr")).to_have_count(30)
    assert books.paid == []
