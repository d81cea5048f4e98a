"""What people do when the page has been drawn, and its scripts are still on their way."""

from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from agents.bundles.exporting import export_bundle
from agents.knowledge.documents import upload_document
from config.core.archives import write_archive
from config.core.console.base import page_of
from sessions.models import Run
from tests.chat.test_browser import PAY, box, button, finished
from tests.inbox.conftest import approvers, propose  # noqa: F401
from tests.inbox.pages import batch_of
from tests.pages.designs import PAYMENT_FORM, publish_page
from tests.support.builders import TRUSTED, change, person, publish
from tests.support.environment import eventually
from tests.support.knowledge import add_base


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


def test_only_the_first_of_two_buttons_counts(agent, server, open_page):
    publish(change(agent, starter_prompts="Good morning"))
    page, sent = open_page(server, person("requester")), []
    page.on("request", lambda request: request.method == "POST" and sent.append(request.url))

    with before_the_scripts(page, "/chat/payments/"):
        box(page).fill("Hello")
        button(page, "Send").click()
        button(page, "Good morning").click()

    expect(page.locator(".answer")).to_have_text("You said: Hello")
    assert len(sent) == 1


def kept_for_the_tab(page):
    return page.evaluate("JSON.stringify(sessionStorage)")


@pytest.fixture
def drafting(agent, server, open_page):
    page = open_page(server, person("root", is_superuser=True))
    page.goto("/chat/payments/")
    box(page).fill("Salaries")
    assert "Salaries" in kept_for_the_tab(page)
    return page


def test_signing_out_does_not_wait_and_forgets_the_draft(drafting):
    drafting.route("**/core/page*.js", lambda _route: None)
    drafting.reload(wait_until="commit")

    button(drafting, "Sign out").click()

    expect(drafting.get_by_label("Username")).to_be_visible()
    assert "Salaries" not in kept_for_the_tab(drafting)


def test_signing_out_of_the_console_forgets_it_too(drafting):
    drafting.goto("/admin/")
    drafting.get_by_text("root", exact=True).first.click()

    drafting.locator("#logout-form button").click()

    expect(drafting.get_by_label("Username")).to_be_visible()
    assert "Salaries" not in kept_for_the_tab(drafting)


def test_ticks_are_kept_and_all_is_then_not_on_offer(approvers, propose, server, open_page):  # noqa: F811
    calls, page = propose(1, 20, 300), open_page(server, approvers[0])
    sent = []
    page.on("request", lambda request: sent.append(request.post_data or ""))

    with before_the_scripts(page, batch_of(calls)):
        page.get_by_label("Select call 2").check()
        page.get_by_label("Select call 3").check()
        button(page, "Approve all 3…").click()

    expect(page.locator("#selection")).to_contain_text("320")
    with before_the_scripts(page, batch_of(calls)):
        button(page, "Approve all 3…").click()

    expect(page.locator("#selection")).to_contain_text("320")
    expect(page.locator("#approve-all")).to_be_hidden()
    assert not [body for body in sent if "scope=all" in body]


def test_deleting_a_document_asks_first(server, open_page):
    base, questions = add_base(), []
    upload_document(base, "policy.md", b"Limit 500", actor=TRUSTED)
    page = open_page(server, person("root", is_superuser=True))
    page.on("dialog", lambda dialog: (questions.append(dialog.message), dialog.dismiss()))

    with before_the_scripts(page, page_of(base, "documents"), "**/console/knowledge*.js"):
        button(page, "Delete").click()

    assert (len(questions), base.documents.count()) == (1, 1)


def test_a_previewed_bundle_can_be_imported(agent, server, open_page):
    archive = write_archive(export_bundle(agent, actor=TRUSTED))
    change(agent, prompt="You pay late.")
    page = open_page(server, person("root", is_superuser=True))

    with before_the_scripts(page, "/admin/agents/agent/import/", "**/console/bundle_import*.js"):
        file = {"name": "payments.zip", "mimeType": "application/zip", "buffer": archive}
        page.locator("[name=archive]").set_input_files(file)
        button(page, "Preview").click()
    button(page, "Import").click()

    expect(page.get_by_label("Instructions")).to_have_value("You pay suppliers.")


def test_a_chosen_tool_is_read_back(agent, server, open_page):
    page = open_page(server, person("root", is_superuser=True))
    address = f"/admin/agents/approvalrule/add/?agent={agent.pk}"

    with before_the_scripts(page, address, "**/console/live_form*.js"):
        page.get_by_label("Tool", exact=True).select_option(label="ledger.pay")

    expect(button(page, "Add a condition")).to_be_visible()


def test_the_playground_answers(agent, server, open_page):
    page = open_page(server, person("root", is_superuser=True))
    address = f"/admin/agents/agent/{agent.pk}/change/"

    with before_the_scripts(page, address, "**/playground/playground*.js"):
        box(page).fill("Hello")
        button(page, "Send").click()

    expect(page.locator("#playground .answer")).to_have_text("You said: Hello")
