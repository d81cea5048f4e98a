import threading

import pytest
from playwright.sync_api import expect

from agents.llm.stand_in_name import STAND_IN_MODEL
from sessions.models import Block, Run
from tests.support.builders import add_model, change, person, publish
from tests.support.environment import eventually
from tests.support.fake_model import chunk, ending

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


def test_a_tool_step_opens_and_markup_stays_text_everywhere(page):
    markup = "<img src=x onerror=alert(1)>"
    say(page, f'call balance {{"account": "{markup}"}}')
    finished(page)

    page.locator(".step summary").click()

    expect(page.locator(".step .result")).to_have_text(f"account {markup} holds 1200.50")
    for place in (".question", ".step dd", ".answer", ".sidebar"):
        expect(page.locator(place)).to_contain_text(markup)
    expect(page.locator(".workspace img")).to_have_count(0)


def test_the_requester_confirms_a_payment_and_sees_every_digit(page, model, ledger):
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
