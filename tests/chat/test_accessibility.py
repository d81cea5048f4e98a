from itertools import product

from playwright.sync_api import expect

from sessions.models import ToolCall
from tests.files.steps import BILL
from tests.support.axe import serious_violations
from tests.support.builders import add_rule, change, person, publish
from tests.support.fake_model import call_chunk, chunk, ending

SCREENS = [{"width": 1280, "height": 800}, {"width": 360, "height": 740}]
ANSWER = """## Bills

Two are **due**: see [the terms](https://supplier.example/terms) and `B-1`.

| Bill | Carrier | Account | Zone | Due | Amount |
| --- | --- | --- | --- | --- | --: |
| B-1 | Northern | 6200001234567890123 | A | 2026-03-31 | 1,200.50 |
| B-2 | Southern Freight and Forwarding | 00420 | B | 2026-03-31 | 80.00 |

```
SELECT carrier, zone, sum(amount) AS total FROM bills WHERE due < DATE '2026-04-01' GROUP BY ALL
```

> Pay on time.
"""


def test_axe_finds_nothing_serious_in_the_chat_and_the_inbox(agent, model, server, open_page):
    found = []

    def check(page, name):
        """Light and dark, on a desktop and a phone."""
        for screen, scheme in product(SCREENS, ("light", "dark")):
            page.set_viewport_size(screen)
            page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
            where = f"{name}, {scheme}, {screen['width']}"
            found.extend(f"{where}: {line}" for line in serious_violations(page))
            assert page.evaluate("document.documentElement.scrollWidth") <= screen["width"], where

    def say(text):
        chat.get_by_role("textbox", name="Message").fill(text)
        chat.keyboard.press("Enter")

    approver = person("approver", "treasury")
    add_rule(agent, "before", approvers="treasury")
    publish(change(agent, starter_prompts="List the bills", description="Pays suppliers."))
    chat = open_page(server, person("requester"))
    chat.goto("/chat/")
    check(chat, "home")
    chat.goto("/chat/payments/")
    files = [("bill.csv", BILL), ("blank.csv", b"")]
    chat.locator("#file-chooser").set_input_files(
        [{"name": name, "mimeType": "", "buffer": data} for name, data in files]
    )
    expect(chat.locator("[data-state=failed]")).to_be_visible()
    chat.get_by_role("button", name="Appearance").click()
    check(chat, "new conversation")

    chat.keyboard.press("Escape")
    chat.get_by_role("button", name="Remove blank.csv").click()
    model.will_stream(
        chunk(reasoning_content="Look first."),
        call_chunk(0, "ledger__balance", {"account": "1001"}),
        call_chunk(1, "query_tables", {"sql": "SELECT * FROM bill"}),
        ending("tool_calls"),
    )
    model.will_say(ANSWER)
    say("Which bills are due?")
    chat.get_by_role("button", name="Poor answer").click()
    expect(chat.get_by_label("What was wrong?")).to_be_visible()
    for summary in chat.locator(".turn summary").all():
        summary.click()
    chat.locator(".answer").scroll_into_view_if_needed()
    check(chat, "answer")
    chat.get_by_role("button", name="Delete", exact=True).click()
    check(chat, "deleting")
    chat.keyboard.press("Escape")
    model.will_call(*(("ledger__pay", {"payee": "Acme", "amount": n}) for n in (100, 200)))
    say("Pay them")
    expect(chat.locator('.turn[data-status="waiting"] .card')).to_have_count(2)
    chat.get_by_role("button", name="Conversations", exact=True).click()
    check(chat, "waiting")

    call, inbox = ToolCall.objects.filter(state="pending").first(), open_page(server, approver)
    inbox.goto("/approvals/")
    check(inbox, "inbox")
    inbox.goto(f"/approvals/{call.pk}/")
    inbox.get_by_role("button", name="Reject…").click()
    check(inbox, "approval")
    inbox.goto(f"/approvals/batch/{call.turn}/")
    inbox.get_by_label("Select all").check()
    expect(inbox.get_by_role("button", name="Approve…")).to_be_visible()
    check(inbox, "batch")
    inbox.get_by_role("button", name="Approve…").click()
    expect(inbox.get_by_role("dialog")).to_be_visible()
    check(inbox, "confirmation")

    assert found == [], "\n".join(found)
    inbox.get_by_role("dialog").evaluate(
        "(dialog) => dialog.append(document.createElement('button'))"
    )
    assert "button-name" in serious_violations(inbox)[0]
