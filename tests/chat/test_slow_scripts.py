"""Buttons that are pressed when the page has been drawn, and its scripts are still on their way."""

from contextlib import contextmanager

from playwright.sync_api import expect

from sessions.models import Run
from tests.chat.test_browser import PAY, box, button, finished
from tests.pages.designs import PAYMENT_FORM, publish_page
from tests.support.builders import person
from tests.support.environment import eventually


@contextmanager
def before_the_scripts(page, address, slow_script="**/core/page*.js"):
    held = []
    page.route(slow_script, lambda route: held.append(route), times=1)
    page.goto(address, wait_until="commit")
    yield
    eventually(lambda: page.title() and held)  # Playwright calls its handlers only when called.
    held[0].continue_()


def test_a_message_and_its_approval_are_each_sent_once(agent, server, open_page, ledger):
    page = open_page(server, person("requester"))

    with before_the_scripts(page, "/chat/payments/"):
        box(page).fill(PAY)
        button(page, "Send").dblclick()
    expect(button(page, "Approve")).to_be_visible()
    with before_the_scripts(page, page.url):
        button(page, "Approve").dblclick()

    finished(page)
    assert (Run.objects.count(), ledger.paid) == (1, [("Acme", 100)])


def test_a_forms_values_reach_the_agent_and_not_the_address(agent, server, open_page):
    publish_page(agent, PAYMENT_FORM)
    page, addresses = open_page(server, person("requester")), []
    page.on("request", lambda request: addresses.append(request.url))

    with before_the_scripts(page, "/chat/payments/"):
        page.get_by_label("Payee").fill("Acme")
        page.get_by_label("Payee").press("Enter")

    expect(page.locator(".question")).to_contain_text("Payee: Acme")
    assert not [address for address in addresses if "Acme" in address]


def test_signing_out_does_not_wait(agent, server, open_page):
    page = open_page(server, person("requester"))
    page.route("**/chat/chat*.js", lambda _route: None)
    page.goto("/chat/payments/", wait_until="commit")

    button(page, "Sign out").click()

    expect(page.get_by_label("Username")).to_be_visible()


def test_the_playground_answers(agent, server, open_page):
    page = open_page(server, person("root", is_superuser=True))
    address = f"/admin/agents/agent/{agent.pk}/change/"

    with before_the_scripts(page, address, "**/playground/playground*.js"):
        box(page).fill("Hello")
        button(page, "Send").click()

    expect(page.locator("#playground .answer")).to_have_text("You said: Hello")
