"""From an empty home to an approved write, in a browser, with nothing but what `serve` prints."""

import re
import threading

from playwright.sync_api import expect

from tests.support.console_steps import set_up_and_publish_an_agent
from tests.support.server import Server
from tests.support.starting import own_home


def test_a_newcomer_builds_publishes_and_uses_an_agent(tmp_path, open_page, model, ledger):
    with Server(tmp_path / "serve.log", env=own_home(tmp_path / "home")) as server:
        page = open_page(server)
        page.goto(re.search(r"http\S+/accounts/link/\S+", server.output)[0])
        set_up_and_publish_an_agent(page, model, ledger)
        page.goto(page.get_by_role("link", name="Chat with it").first.get_attribute("href"))

        model.will_call(("ledger__balance", {"account": "1001"}))
        model.will_say("The account holds ", go_on := threading.Event(), "**1,200.50**.")
        page.get_by_role("textbox", name="Message").fill("What is on account 1001?")
        page.keyboard.press("Enter")
        expect(page.get_by_text("The account holds")).to_be_visible()
        expect(page.get_by_text("ledger.balance")).to_be_visible()
        go_on.set()
        expect(page.locator('.turn[data-status="completed"] strong')).to_have_text("1,200.50")
        assert model.last_results == ["account 1001 holds 1200.50"]

        model.will_call(("ledger__pay", {"payee": "Acme", "amount": 100}))
        page.get_by_role("textbox", name="Message").fill("Pay Acme 100")
        page.keyboard.press("Enter")
        approve = page.get_by_role("button", name="Approve", exact=True)
        expect(approve).to_be_visible()
        assert ledger.paid == []

        approve.click()
        expect(page.get_by_text("The tool said: paid 100 to Acme")).to_be_visible()
        assert ledger.paid == [("Acme", 100)]
    assert "WARNING" not in server.output
