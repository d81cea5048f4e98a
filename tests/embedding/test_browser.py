import threading
from pathlib import Path

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from agents.models import EmbeddedVisit, Embedding
from config.accounts.caller import Caller
from sessions.deleting import delete_session
from sessions.models import Run, Session
from tests.embedding.host import Host, embed
from tests.pages.designs import PAY_BUTTON, PAYMENT_FORM, publish_page
from tests.support.builders import change, person
from tests.support.environment import eventually

INVOICE = {"name": "invoice.txt", "mimeType": "text/plain", "buffer": b"Acme, 100"}


@pytest.fixture
def host(agent, server):
    with Host(server) as running:
        embed(agent, running.origin)
        person("requester"), person("colleague")
        yield running


def visit_host(open_page, server, address, **options):
    page = open_page(server, **options)
    blocked = {
        "enableThirdPartyCookieRestriction": True,
        "disableThirdPartyCookieMetadata": True,
        "disableThirdPartyCookieHeuristics": True,
    }
    devtools = page.context.new_cdp_session(page)
    devtools.send("Network.enable")
    devtools.send("Network.setCookieControls", blocked)
    page.goto(address)
    frame = page.frame_locator("iframe")
    chat = frame.frame_locator("iframe")
    return page, frame, chat, chat.get_by_role("textbox", name="Message")


def send(chat, box):
    """Once the frame's scripts have run: nothing waits for a frame to load."""
    expect(chat.locator("#composer [name=message_id]")).not_to_have_value("")
    box.press("Enter")


def test_a_user_of_the_host_chats_attaches_and_confirms(host, server, open_page, model, ledger):
    page, frame, chat, box = visit_host(open_page, server, host.origin)
    launcher = page.get_by_role("button", name="Assistant")
    launcher.press("Enter")
    expect(box).to_be_focused()
    # An ordinary third-party cookie really is blocked.
    assert (
        box.evaluate("() => (document.cookie = 'a=1; SameSite=None; Secure', document.cookie)")
        == ""
    )

    chat.locator("#file-chooser").set_input_files(INVOICE)
    expect(chat.locator('.file[data-state="ready"]')).to_be_visible()
    model.will_call(("ledger__pay", {"payee": "Acme", "amount": 100}))
    model.will_say("Acme is paid.")
    box.fill("Pay this")
    send(chat, box)
    chat.get_by_role("button", name="Approve", exact=True).click()
    expect(chat.locator(".answer")).to_have_text("Acme is paid.")
    assert len(ledger.payments) == 1
    with page.expect_download() as download:
        chat.get_by_role("link", name="invoice.txt").click()
    assert Path(download.value.path()).read_bytes() == b"Acme, 100"

    page.reload()
    expect(chat.locator(".answer")).to_have_text("Acme is paid.")
    box.fill("And Globex")
    EmbeddedVisit.objects.update(expires_at=timezone.now())
    with page.expect_response("**/sign-in"):
        page.evaluate("Countersign.refresh()")
    assert EmbeddedVisit.objects.get().expires_at > timezone.now()
    expect(box).to_have_value("And Globex")
    box.press("Escape")
    expect(launcher).to_be_focused()
    expect(box).to_be_hidden()

    host.username = "colleague"
    page.evaluate("Countersign.refresh()")
    launcher.click()
    expect(chat.get_by_text("Signed in as colleague")).to_be_visible()
    expect(chat.locator(".answer")).to_have_count(0)
    expect(box).to_have_value("")

    host.username = None
    page.evaluate("Countersign.signOut()")
    expect(frame.get_by_role("status")).to_contain_text("You are signed out")
    assert not EmbeddedVisit.objects.exists()
    assert "eyJ" not in server.output  # How every token begins.


def test_buttons_forms_and_batches_work_in_the_frame(agent, host, server, open_page, model, ledger):
    publish_page(agent, PAYMENT_FORM, PAY_BUTTON)
    page, _frame, chat, box = visit_host(open_page, server, host.origin)
    page.evaluate("Countersign.open()")

    chat.get_by_role("button", name="Pay the rent").click()
    chat.get_by_role("button", name="Approve", exact=True).click()
    expect(chat.locator('.turn[data-status="completed"]')).to_have_count(1)
    assert len(ledger.payments) == 1

    chat.get_by_role("button", name="Conversations", exact=True).click()
    chat.get_by_role("link", name="New conversation").first.click()
    chat.get_by_label("Payee").fill("Acme")
    with page.expect_response("**/chat/files/upload"):
        chat.get_by_label("Invoice").set_input_files(INVOICE)
    expect(chat.get_by_text("Uploading…")).to_have_count(0)
    model.will_call(*[("ledger__pay", {"payee": payee, "amount": 5}) for payee in "ABCD"])
    chat.get_by_role("button", name="Submit").click()
    expect(chat.locator(".question")).to_contain_text("Invoice: invoice.txt")

    box.fill("Not sent yet")
    chat.get_by_role("link", name="Open all 4 calls").click()
    chat.get_by_role("button", name="Approve all").click()
    chat.get_by_role("dialog").get_by_role("button", name="Approve").click()
    eventually(lambda: len(ledger.payments) == 5)
    chat.get_by_role("dialog").press("Escape")
    chat.get_by_role("link", name="Back to the chat").click()
    expect(box).to_have_value("Not sent yet")
    expect(chat.locator('.turn[data-status="completed"]')).to_have_count(1)


def test_a_conversation_is_exported_edited_and_deleted_elsewhere(host, server, open_page, model):
    page, _frame, chat, box = visit_host(open_page, server, f"{host.origin}/?theme=dark")
    page.evaluate("Countersign.open()")
    model.will_say("Two are open.")
    box.fill("Which bills?")
    send(chat, box)
    expect(chat.locator('.turn[data-status="completed"]')).to_have_count(1)
    expect(chat.locator("html")).to_have_css("color-scheme", "dark")

    chat.get_by_role("button", name="Export").click()
    with page.expect_download() as download:
        chat.get_by_role("link", name="Export as Markdown").click()
    assert "Two are open." in Path(download.value.path()).read_text()

    chat.get_by_role("button", name="Edit").click()
    chat.get_by_label("Edit your words").press("Escape")
    model.will_say("Three are open.")
    chat.get_by_role("button", name="Regenerate").click()
    expect(chat.locator(".answer")).to_have_text("Three are open.")
    expect(chat.locator('.turn[data-status="completed"]')).to_be_visible()

    session = Session.objects.get()
    delete_session(session.pk, actor=Caller.of(session.user))
    page.reload()
    expect(chat.locator(".welcome")).to_be_visible()


def test_the_timer_renews_also_after_a_bad_token(host, server, open_page):
    page, frame, _chat, box = visit_host(open_page, server, f"{host.origin}/?function")
    page.clock.install()
    page.reload()
    good = "async () => (await (await fetch('/countersign-token')).json()).token"
    page.evaluate(f"window.newToken = {good}; Countersign.open()")
    box.fill("Half a thought")

    page.evaluate("() => { window.newToken = () => 'a.b.c' }")
    page.clock.fast_forward("04:01")
    expect(frame.get_by_role("status")).to_contain_text("token was refused")
    expect(box).to_be_hidden()

    page.evaluate("() => { window.newToken = () => ({ token: 'a.b.c' }) }")
    with page.expect_console_message(lambda said: "newToken() must give a JWT" in said.text):
        page.clock.fast_forward("00:21")
    expect(frame.get_by_role("status")).to_contain_text("could not be checked")

    page.evaluate(f"() => {{ window.newToken = {good} }}")
    page.clock.fast_forward("00:21")
    expect(box).to_be_visible()
    expect(box).to_have_value("Half a thought")


def test_inline_on_a_phone_until_the_origin_is_removed(host, server, open_page, model):
    phone = {"viewport": {"width": 360, "height": 700}}
    page, frame, chat, box = visit_host(open_page, server, f"{host.origin}/?inline", **phone)
    go_on = threading.Event()
    model.will_say("The first half", go_on, " and the rest")
    box.fill("Go")
    send(chat, box)
    try:
        expect(chat.locator(".answer")).to_have_text("The first half")
        assert box.evaluate("() => document.documentElement.scrollWidth <= innerWidth")
        change(Embedding.objects.get(), origins="")
    finally:
        go_on.set()

    expect(chat.locator("#connection")).to_contain_text("no longer signed in")
    eventually(lambda: Run.objects.get().status == "completed")
    expect(chat.locator('.turn[data-status="completed"]')).to_have_count(0)
    page.evaluate("Countersign.refresh()")
    expect(frame.get_by_role("status")).to_have_text("This agent is not open to this site.")
