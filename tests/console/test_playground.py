import re
import threading
import uuid

import pytest
from playwright.sync_api import expect

from config.core.console.base import page_of
from sessions.models import Run
from sessions.playground.requests import request_after
from tests.support.api import pay
from tests.support.builders import add_rule, change, person

IS_UNCOVERED = """button => {
    const {x, width, bottom} = button.getBoundingClientRect();
    return button.contains(document.elementFromPoint(x + width / 2, bottom - 2));
}"""


@pytest.fixture
def editor(agent):
    change(agent, owner=person("operator", "operators"), prompt="You are the draft.")
    return agent.owner


def say(page, text):
    page.get_by_label("Message").fill(text)
    page.get_by_role("button", name="Send").click()


def post_message(client, agent, **fields):
    posted = {"id": uuid.uuid4(), "text": "Hello", "message_id": "m1"} | fields
    return client.post(page_of(agent, "playground_send"), posted, headers={"HX-Request": "true"})


def test_beside_the_form_it_shows_the_gate_the_prompt_and_the_cost(
    agent, editor, second_server, open_page, model, ledger
):
    add_rule(agent, "before", ("amount", "gt", 50), approvers="treasury", quorum=2)
    for name in ("approver1", "approver2"):
        person(name, "treasury")
    change(agent.model, input_price=2, output_price=10)
    # A process of its own: saving caches content types, which the next test's database lacks.
    page = open_page(second_server, editor)
    page.goto(page_of(agent))
    for height in (900, 650):
        page.set_viewport_size({"width": 1440, "height": height})
        assert page.get_by_role("button", name="Send").evaluate(IS_UNCOVERED)

    say(page, f"call list_accounts\n{pay('1234567890123456.78')}")

    expect(page.get_by_text("In all: 22 tokens in, 4 out · cost 0.000084")).to_be_visible()
    read, write = page.locator(".cs-call").all()
    expect(read).to_contain_text("Done")
    for words in ("Simulated: nothing was sent", "1234567890123456.78", "2 of treasury", "rule"):
        expect(write).to_contain_text(words)
    assert len(ledger.calls) == 1
    page.get_by_text("Step 2").click()
    expect(page.locator(".cs-request").last).to_contain_text("You are the draft.")
    expect(page.locator(".cs-request").last).to_contain_text("ledger__pay")
    paths = [step.get_attribute("hx-get") for step in page.locator(".cs-model-step").all()]
    for path, sent in zip(paths, model.requests, strict=True):
        shown = request_after(Run.objects.get(), int(re.findall(r"\d+", path)[-1]))
        assert (shown.messages, shown.tools) == (sent["messages"], sent["tools"])

    expect(page.get_by_text("unsaved changes")).to_be_hidden()
    page.get_by_label("Instructions").fill("Changed.")
    expect(page.get_by_text("unsaved changes")).to_be_visible()
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("was changed successfully")).to_be_visible()
    expect(page.get_by_text("Simulated: nothing was sent")).to_be_visible()


def test_draft_and_live_answer_the_same_message(agent, editor, server, open_page, model):
    page = open_page(server, editor)
    page.goto(page_of(agent, "playground"))
    with page.expect_response("**/restart/"):
        page.get_by_label("Compare with live").check()

    say(page, "<b>Hello</b>")

    for side in ("Answer of the draft", "Answer of live v1"):
        expect(page.get_by_label(side)).to_contain_text("You said: <b>Hello</b>")
        expect(page.get_by_label(side)).to_contain_text("In all: 11 tokens in, 2 out · cost unk")
    prompts = {request["messages"][0]["content"] for request in model.requests}
    assert prompts == {"You are the draft.", "You pay suppliers."}


def test_it_streams_stops_and_starts_afresh(agent, editor, server, open_page, model):
    model.will_say("The first half", never := threading.Event())
    model.will_fail(401)
    page = open_page(server, editor)
    page.goto(page_of(agent, "playground"))

    say(page, "Go on")
    expect(page.get_by_text("The first half")).to_be_visible()
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_text("You stopped this.")).to_be_visible()
    never.set()
    page.get_by_role("button", name="New conversation").click()
    expect(page.get_by_text("Go on")).to_have_count(0)
    say(page, "Again")

    expect(page.get_by_text("refused the API key")).to_be_visible()
    expect(page.get_by_text("In all: tokens unknown")).to_be_visible()
    assert len(model.requests[-1]["messages"]) == 2


def test_if_live_cannot_answer_the_draft_does_not_start_either(operator, draft):
    response = post_message(operator, draft, compare="True")
    assert response.json()["detail"] == "This agent has no live version yet."
    assert not Run.objects.exists()


@pytest.mark.parametrize("bad", [{"text": " "}, {"text": "x" * 100_001}, {"id": "nonsense"}])
def test_bad_input_is_refused(operator, draft, bad):
    assert post_message(operator, draft, **bad).status_code == 400


def test_a_message_that_is_sent_twice_runs_once(operator, draft):
    conversation = uuid.uuid4()
    answers = [post_message(operator, draft, id=conversation).status_code for _ in range(2)]
    assert (answers, Run.objects.count()) == ([200, 200], 1)


def test_it_is_for_editors_and_each_sees_only_their_own(operator, publisher, administrator, draft):
    post_message(operator, draft)
    run = Run.objects.get()
    prompt = f"{page_of(draft, 'playground')}{run.pk}/after/{run.blocks.get().pk}/"

    assert "Be careful." in operator.get(prompt).text
    assert administrator.get(prompt).status_code == 404
    assert publisher.get(prompt).status_code == 403
    assert post_message(publisher, draft).status_code == 403
    assert 'id="playground"' not in publisher.get(page_of(draft)).text
