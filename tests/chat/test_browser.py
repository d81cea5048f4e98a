import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect

from agents.llm.stand_in_name import STAND_IN_MODEL
from sessions.models import Block, Run
from sessions.outcomes.summaries import summarise_runs
from tests.files.steps import BILL, cells_of, last_question
from tests.support.builders import add_model, change, person, publish
from tests.support.environment import eventually
from tests.support.fake_model import chunk, ending
from tests.tracing.steps import RUNS

PAY = 'call pay {"payee": "Acme", "amount": 100}'


@pytest.fixture
def page(agent, server, open_page):
    page = open_page(server, person("requester"))
    page.goto("/chat/payments/")
    return page


@pytest.fixture
def go_on():
    """The model waits at this until the test sets it."""
    event = threading.Event()
    yield event
    event.set()


def box(page):
    return page.get_by_role("textbox", name="Message")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def say(page, text):
    box(page).fill(text)
    box(page).press("Enter")


def finished(page, turns=1):
    expect(page.locator('.turn[data-status="completed"]')).to_have_count(turns)


def test_an_answer_streams_and_is_picked_up_after_a_reload(page, model, go_on):
    start = "Fees rose from $1,200 to $1,450 (~$250, or ~21%)."
    model.will_stream(
        chunk(reasoning_content="Compare the months."),
        chunk(content=f"**Fees**\n\n{start}"),
        go_on,
        chunk(content=" That is all."),
        ending(),
    )
    say(page, "Why?")
    expect(page.locator(".answer p")).to_have_text(["Fees", start])

    page.reload()
    expect(page.locator(".answer p")).to_have_text(["Fees", start])
    page.get_by_text("Reasoning").click()
    go_on.set()

    finished(page)
    expect(page.locator(".answer p")).to_have_text(["Fees", f"{start} That is all."])
    expect(page.get_by_text("Compare the months.")).to_be_visible()


def test_the_tail_of_a_long_paragraph_shows_at_once(page, model, go_on):
    more, start = threading.Event(), "word " * 400
    model.will_say(start, more, "tail", go_on)
    say(page, "Go")
    expect(page.locator(".answer")).to_have_text(start)

    more.set()

    expect(page.locator(".answer p")).to_have_text(f"{start}tail")


def test_a_long_answer_grows_in_place_and_keeps_what_is_selected(page, model, go_on):
    text = "Read **this**.\n\n" + "".join(f"- item {number}\n" for number in range(900))
    model.will_say(text[:30], go_on, text[30:])
    say(page, "Go")
    page.locator(".answer strong").select_text()

    go_on.set()

    finished(page)
    expect(page.locator(".answer li")).to_have_text([f"item {number}" for number in range(900)])
    assert page.evaluate("getSelection().toString()") == "this"


def test_an_answer_and_its_code_are_copied_and_its_tables_downloaded(
    page, model, server, open_page
):
    def pasted():
        box(page).clear()
        box(page).press("ControlOrMeta+v")
        return box(page).input_value()

    text = """**Due** "now":

| Bill |
| --- |
| B-1 |

```sql
SELECT '<b>'
```

| Account | Card | Amount | =Note |
| --- | --- | --: | --- |
| 00420 | 6200001234567890123 | **1,200.50** | =1+1 |
| 10420 | 7 | -3 | 3/4 |"""
    model.will_say(text)
    say(page, "Bills?")
    finished(page)

    button(page, "Copy the answer").click()
    expect(page.locator("#announcer")).to_have_text("Copied")
    assert pasted() == text
    page.reload()
    page.evaluate("delete Navigator.prototype.clipboard")  # As on plain http.
    button(page, "Copy the code").click()
    expect(button(page, "Copy the code")).to_be_focused()
    assert pasted() == "SELECT '<b>'"

    with page.expect_download() as download:
        page.get_by_role("link", name="Download as XLSX").last.click()
    cells = cells_of(Path(download.value.path()).read_bytes())
    assert [[cell.value for cell in row] for row in cells] == [
        ["Account", "Card", "Amount", "=Note"],
        ["00420", "6200001234567890123", 1200.5, "=1+1"],
        ["10420", 7, -3, "3/4"],
    ]
    assert "f" not in {cell.data_type for row in cells for cell in row}
    assert page.request.get(f"{download.value.url}0").status == 404
    other = open_page(server, person("other"))
    for address in (download.value.url, f"{page.url}last"):
        assert other.request.get(address).status == 404


def test_a_draft_and_its_files_outlive_a_reload_but_not_sending_or_signing_out(page, model):
    box(page).fill("Check\nthis")
    bill = {"name": "bill.csv", "mimeType": "", "buffer": BILL}
    page.locator("#file-chooser").set_input_files(bill)
    expect(page.locator("#attachments")).to_contain_text("3 rows")

    page.reload()
    expect(box(page)).to_have_value("Check\nthis")
    box(page).press("Enter")
    finished(page)
    assert "bill.csv" in last_question(model)

    page.goto("/chat/payments/")
    expect(box(page)).to_have_value("")
    expect(page.locator("#attachments li")).to_have_count(0)
    box(page).fill("Private")
    button(page, "Sign out").click()
    expect(page.locator("[name=password]")).to_be_visible()
    assert "Private" not in page.evaluate("JSON.stringify(sessionStorage)")


def test_a_page_that_slept_shows_the_turns_that_began_elsewhere(page, model, go_on):
    say(page, "One")
    finished(page)
    elsewhere = page.context.new_page()
    elsewhere.goto(page.url)
    page.route("**/last", lambda route: route.abort())
    say(elsewhere, "Two")
    finished(elsewhere, 2)
    model.will_say("Half", go_on, " and half")
    say(elsewhere, "Three")
    expect(elsewhere.locator(".answer").last).to_have_text("Half")
    expect(page.locator(".turn")).to_have_count(1)

    page.unroute("**/last")
    page.evaluate("dispatchEvent(new Event('online'))")

    expect(page.locator(".answer")).to_have_text(["You said: One", "You said: Two", "Half"])
    go_on.set()
    finished(page, 3)
    expect(page.locator(".answer").last).to_have_text("Half and half")


def test_the_theme_follows_the_system_until_one_is_chosen(page):
    def choose(name):
        button(page, "Appearance").click()
        page.get_by_label(name, exact=True).check()

    light, dark = "rgb(24, 33, 31)", "rgb(230, 235, 233)"
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("color", dark)
    choose("Light")
    expect(page.locator("body")).to_have_css("color", light)

    page.add_init_script(
        "requestAnimationFrame(() => (first = document.documentElement.dataset.theme))"
    )
    page.goto("/approvals/")
    expect(page.locator("body")).to_have_css("color", light)
    expect(page.get_by_label("Light", exact=True)).to_be_checked()
    assert (
        page.evaluate("new Promise((done) => requestAnimationFrame(() => done(first)))") == "light"
    )
    choose("Like the system")
    expect(page.locator("body")).to_have_css("color", dark)


def test_the_requester_confirms_a_payment_and_sees_every_digit(
    page, model, ledger, server, open_page
):
    arguments = '{"payee": "Acme", "account": 6200001234567890123, "amount": 1234567890123456.78}'
    model.will_call(("ledger__pay", arguments), saying="The bill is due.")
    say(page, "Pay Acme")
    expect(page.locator(".card .values dd")).to_have_text(
        ["Acme", "6200001234567890123", "1234567890123456.78"]
    )
    expect(page.locator(".card")).to_contain_text("The bill is due.")
    assert ledger.paid == []

    button(page, "Approve").dblclick()

    finished(page)
    expect(page.locator(".card .badge")).to_have_text("Done")
    assert len(ledger.paid) == 1
    assert arguments.replace(" ", "") in ledger.calls[0]
    trace = open_page(server, person("reader", "auditors", "conversation_readers"))
    summarise_runs()
    trace.goto(f"{RUNS}{Run.objects.get().pk}/")
    trace.get_by_role("link", name="Show the conversation").click()
    for digits in ("6200001234567890123", "1234567890123456.78"):
        expect(trace.locator(".cs-span-tool")).to_contain_text(digits)


def test_a_rejection_needs_a_reason_which_reaches_the_model(page, ledger):
    say(page, PAY)
    button(page, "Reject…").click()
    reason = page.get_by_label("Why, or what should change?")
    reason.fill(" ")
    button(page, "Reject with this reason").click()
    expect(page.locator(".card [role=alert]")).to_have_text("Say why you reject it.")

    reason.fill("Pay half")
    button(page, "Reject with this reason").click()

    expect(page.locator(".answer")).to_contain_text("requester said: Pay half")
    assert ledger.paid == []


def test_a_refused_message_is_kept_and_stop_leaves_an_incomplete_answer(page, model, go_on):
    model.will_say("The total is 1,2", go_on)
    say(page, "Total?")
    expect(page.locator(".answer")).to_have_text("The total is 1,2")
    say(page, "And VAT?")
    expect(page.locator(".dock [role=alert]")).to_contain_text("still answering")
    expect(box(page)).to_have_value("And VAT?")

    button(page, "Stop").click()

    expect(page.get_by_text("Incomplete answer")).to_be_visible()
    box(page).press("Enter")
    finished(page)
    expect(box(page)).to_have_value("")
    eventually(Block.objects.filter(kind="fragment").exists)
    page.reload()
    expect(page.locator(".answer").first).to_have_text("The total is 1,2")
    expect(page.get_by_text("Incomplete answer")).to_be_visible()


def test_a_failed_run_says_why(page, model):
    model.will_fail(401, "Incorrect API key")
    say(page, "Hello")

    expect(page.locator(".ending[role=alert]")).to_contain_text("The model “main” failed")
    expect(page.locator(".question")).to_have_text("Hello")
    expect(button(page, "Regenerate")).to_be_visible()
    expect(button(page, "Copy the answer")).to_be_hidden()


def test_the_page_reconnects_after_a_crash_without_doubling_text(page, model, server, go_on):
    model.will_say("First half.", go_on)
    model.will_say("First half.", " Second half.")
    say(page, "Go")
    expect(page.locator(".answer")).to_have_text("First half.")

    server.kill()
    expect(page.get_by_text("Reconnecting")).to_be_visible()
    server.start()

    finished(page)
    expect(page.locator(".answer")).to_have_text(["First half. Second half."])
    expect(page.get_by_text("Reconnecting")).to_have_count(0)


def test_a_hidden_tab_holds_no_stream_and_catches_up_when_shown(page, requester):
    def set_hidden(value):
        page.evaluate(
            """(value) => {
                Object.defineProperty(document, "hidden", {value, configurable: true});
                document.dispatchEvent(new Event("visibilitychange"));
            }""",
            value,
        )

    say(page, PAY)
    expect(page.locator('.turn[data-status="waiting"]')).to_be_visible()
    with page.expect_event("requestfailed", lambda request: request.url.endswith("/stream")):
        set_hidden(True)
    run = Run.objects.get()
    requester.approve({"id": run.calls.get().pk})
    requester.finished({"id": run.pk})

    set_hidden(False)

    finished(page)


def test_an_input_methods_enter_does_not_send(page):
    box(page).fill("baoxiao")
    box(page).dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    box(page).dispatch_event("keydown", {"key": "Enter", "keyCode": 229})

    expect(box(page)).to_have_value("baoxiao")
    say(page, "报销")

    expect(page.locator(".answer")).to_have_text("You said: 报销")
    assert Run.objects.count() == 1


def test_the_stand_in_is_labelled_and_keeps_offering_its_prompts(page, agent, model):
    stand_in = add_model(model.api_base, STAND_IN_MODEL)
    publish(change(agent, model=stand_in, starter_prompts="List the bills"))
    page.reload()

    for turns in (1, 2, 3):
        button(page, "List the bills").click()
        finished(page, turns)

    expect(page.get_by_text("A scripted stand-in is answering")).to_be_visible()
    assert Run.objects.count() == 3
