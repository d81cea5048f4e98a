from playwright.sync_api import expect

from agents.models import Agent
from tests.support import builders
from tests.support.console_steps import set_up_and_publish_an_agent


def test_a_newcomer_goes_from_nothing_to_a_live_agent(server, open_page, model, ledger):
    page = open_page(server, builders.person("newcomer", "integrators", "operators", "publishers"))

    set_up_and_publish_an_agent(page, model, ledger)

    chat = page.get_by_role("link", name="Chat with it")
    expect(chat).to_have_attribute("href", "/chat/payments/")
    pins = Agent.objects.get().current_version.snapshot.tools
    effects = {pin.key: builders.tool(pin.key).effect for pin in pins}
    assert effects == {"ledger.balance": "read", "ledger.pay": "write"}
