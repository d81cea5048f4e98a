"""The newcomer's way through the console, as clicks on a Playwright page."""

from playwright.sync_api import expect


def save(page):
    page.get_by_role("button", name="Save", exact=True).click()


def add_model(page, model):
    page.goto("/admin/")
    page.get_by_role("link", name="Add a model").click()
    page.locator("#id_name").fill("main")
    page.get_by_label("Provider and model").fill("openai/fake")
    page.get_by_label("Address").fill(model.api_base)
    save(page)
    model.will_say("Hello")
    model.will_call(("get_balance", {"account": "1001"}))
    page.get_by_role("button", name="Test").click()
    expect(page.get_by_text("Tool calling works.")).to_be_visible()


def add_server(page, url):
    """From the home page. It accepts the suggested effects."""
    page.get_by_role("link", name="Add an MCP server").click()
    page.locator("#id_name").fill("ledger")
    page.get_by_label("Address").fill(url)
    save(page)
    expect(page.get_by_label("balance: Effect")).to_have_value("read")
    page.get_by_label("pay: Effect").select_option(label="Writes")
    save(page)
    expect(page.get_by_text("was changed successfully")).to_be_visible()
    expect(page.get_by_text("Suggested", exact=True)).to_have_count(0)


def build_agent(page):
    page.goto("/admin/")
    page.get_by_role("link", name="Build an agent").click()
    page.locator("#id_name").press_sequentially("Payments")
    expect(page.get_by_label("Short name")).to_have_value("payments")
    page.get_by_label("Instructions").fill("You pay suppliers. Check the balance first.")
    page.get_by_label("ledger.balance").check()
    page.get_by_label("ledger.pay", exact=True).check()
    page.get_by_label("Everyone who can sign in").check()
    save(page)
    expect(page.get_by_text("Never published")).to_be_visible()


def publish(page):
    """From any of the agent's pages."""
    page.get_by_role("link", name="Publish", exact=True).click()
    page.get_by_label("Note").fill("First version")
    page.get_by_role("button", name="Publish").click()
    expect(page.get_by_text("Live v1")).to_be_visible()


def set_up_and_publish_an_agent(page, model, ledger):
    """From an empty installation to the agent "payments", on a page with "Chat with it"."""
    add_model(page, model)
    add_server(page, ledger.url)
    build_agent(page)
    publish(page)
