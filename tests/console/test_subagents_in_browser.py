from playwright.sync_api import expect

from config.core.console.base import page_of
from tests.support import builders


def test_an_operator_sets_up_long_work_without_code(server, open_page, agent):
    user = builders.person("operator", "operators", "publishers")
    builders.change(agent, owner=user)
    ledger = builders.tool("ledger.pay").server
    payer = builders.draft_agent(agent.model, ledger, slug="payer", description="Pays bills.")
    builders.publish(payer)
    page = open_page(server, user)

    page.goto(page_of(agent, "subagents"))
    page.get_by_role("link", name="Add a published agent").click()
    page.get_by_label("Published agent").select_option(label="Payer (payer)")
    page.get_by_role("button", name="Save").click()
    page.get_by_role("link", name="Declare one here").click()
    page.get_by_label("Short name").fill("checker")
    page.get_by_label("What it is for").fill("Checks a balance before a payment.")
    page.get_by_label("Instructions").fill("Read the balance, and say if it is enough.")
    page.get_by_label("ledger.balance").check()
    page.get_by_role("button", name="Save").click()
    page.get_by_role("link", name="Behaviour").click()
    for label in ("Plan first", "Remember each user", "Card numbers"):
        page.get_by_label(label).check()
    page.get_by_role("button", name="Save").click()
    page.get_by_role("link", name="Publish", exact=True).click()
    page.get_by_role("button", name="Publish").click()

    expect(page.get_by_text("Version 2 is live.")).to_be_visible()
    live = agent.versions.get(number=2).snapshot
    assert [(pin.name, pin.version) for pin in live.subagents] == [("checker", 0), ("payer", 1)]
    assert (live.plan_mode, live.memory.enabled, live.masking) == (True, True, ("card",))
