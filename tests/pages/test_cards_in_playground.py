from django.urls import reverse
from playwright.sync_api import expect

from agents.pages.components import ApprovalLayout
from agents.pages.editing import set_components
from tests.pages.ledger_cards import agent_with_cards, card
from tests.support import builders
from tests.support.builders import person


def test_the_playground_shows_the_drafts_cards_and_layouts(server, open_page, model, ledger):
    agent = agent_with_cards(model, ledger)
    labels = [{"name": "amount", "label": "Sum"}]
    layout = ApprovalLayout(name="pay", title="Payment", tool="ledger.pay", arguments=labels)
    set_components(agent, [card(), card(name="receipt", tool="ledger.pay"), layout])
    builders.change(agent, owner=person("operator", "operators"))
    model.will_call(("ledger__bills", {"count": 3}), ("ledger__pay", {"payee": "A", "amount": 5}))
    page = open_page(server, agent.owner)
    page.goto(reverse("admin:agents_agent_playground", args=[agent.pk]))

    page.get_by_label("Message").fill("Pay the bills")
    page.get_by_role("button", name="Send").click()

    expect(page.get_by_text("In all:")).to_be_visible()
    expect(page.locator(".result-card")).to_contain_text(["30.15"])
    expect(page.locator(".result-card")).to_have_count(1)
    expect(page.locator(".cs-simulated")).to_contain_text("Payment ledger.pay")
    expect(page.locator(".cs-simulated dt").first).to_have_text("Sum amount")
