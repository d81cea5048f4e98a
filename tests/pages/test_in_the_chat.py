from playwright.sync_api import expect

from sessions.models import Run
from tests.chat.test_browser import button, finished, say
from tests.pages.designs import HOST_CARD, PAY_BUTTON, PAYMENT_FORM, publish_page
from tests.support import builders
from tests.support.axe import serious_violations
from tests.support.business import add_kind

MARKUP = '<img src=x onerror="alert(1)">'


def test_forms_buttons_and_the_side_panel(agent, server, open_page, model, ledger):
    add_kind(values={f"S{n:03}": f"Supplier {n}" for n in range(300)}, restricted=False)
    supplier = {"name": "supplier", "label": MARKUP, "type": "object", "object_kind": "entity"}
    form = {**PAYMENT_FORM, "fields": [*PAYMENT_FORM["fields"], supplier]}
    look = {**PAY_BUTTON, "area": "side", "label": "Look", "tool": "ledger.whoami", "arguments": {}}
    opener = {**look, "name": "opener", "label": "Pay someone", "action": "form", "form": "payment"}
    text = {"kind": "text", "name": "hello", "title": MARKUP, "text": f"**Hello** {MARKUP}"}
    card = {**HOST_CARD, "area": "side"}
    publish_page(agent, text, form, card, look, opener)
    page = open_page(server, builders.person("requester"))
    page.goto("/chat/payments/")
    welcome, side = page.locator(".designed-welcome"), page.get_by_role("complementary")

    welcome.get_by_label("Payee").fill("Acme")
    welcome.get_by_label("Amount").fill("9,000")
    welcome.get_by_label("Invoice").set_input_files(
        {"name": "bill.txt", "mimeType": "text/plain", "buffer": b"Due: 90"}
    )
    welcome.get_by_label(MARKUP).fill("supplier 299")
    expect(welcome.locator("datalist option")).to_have_count(1)
    expect(welcome.get_by_text("Uploading…")).to_have_count(0)
    button(welcome, "Submit").click()
    expect(welcome.get_by_text("The most is 5000.")).to_be_visible()
    expect(welcome.get_by_label("Amount")).to_be_focused()
    expect(page.locator("main img")).to_have_count(0)
    assert serious_violations(page) == []

    welcome.get_by_label("Amount").fill("90")
    model.will_call(("form_payment", {"payee": "Beta", "amount": "7.50"}))
    button(welcome, "Submit").click()
    finished(page)
    expect(page.locator(".question")).to_contain_text("Amount: 90 EUR Invoice: bill.txt")
    expect(page.locator(".question")).to_contain_text("Supplier 299 (S299)")

    asked = page.locator(".asked")
    expect(asked.get_by_label("Amount")).to_have_value("7.50")
    button(asked, "Submit").dblclick()
    finished(page, 2)
    page.reload()
    expect(asked.get_by_text("Sent")).to_be_visible()

    button(side, "Look").focus()
    page.keyboard.down("Enter")
    expect(side).to_contain_text(ledger.base_url.removeprefix("http://"))
    finished(page, 3)
    page.keyboard.down("Enter")  # Still held, so this is a repeat.
    page.keyboard.up("Enter")
    button(side, "Look").hover()
    page.mouse.down(click_count=2)  # Only the second half of a double click.
    page.mouse.up(click_count=2)

    button(side, "Pay someone").click()
    page.get_by_role("dialog").get_by_label("Payee").fill("Gamma")
    publish_page(agent, {**form, "title": "Payment"}, card, {**look, "label": "Peek"})
    button(page.get_by_role("dialog"), "Submit").click()
    expect(page.get_by_text("This form has just changed")).to_be_visible()
    button(page.get_by_role("dialog"), "Submit").click()
    finished(page, 4)
    button(side, "Look").click()
    expect(side).to_contain_text("This button has changed")
    say(page, "Thanks")
    finished(page, 5)
    assert Run.objects.count() == 5
