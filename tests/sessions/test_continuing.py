"""Failed runs that go on from their last block."""

from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone
from playwright.sync_api import expect

from agents.models import LanguageModel
from agents.switches import set_stop_switch
from config.core.models import AuditEntry
from sessions.models import Run
from tests.console.forms import submit
from tests.support.api import at_once, events_of, pay, text_of
from tests.support.builders import TRUSTED, change, person, publish
from tests.support.fake_model import chunk, ending

PAGE = "/admin/agent_sessions/failedrun/"


@pytest.fixture(autouse=True)
def _no_retries(agent):
    change(LanguageModel.objects.get(), retries=0)


def go_on(client, run):
    return client.post(f"/runs/{run['id']}/continue")


def failed_run(client, model, message="Hi", **fields):
    model.will_fail(503)
    run = client.ask(message, **fields)
    assert run["status"] == "failed"
    return run


def test_a_run_goes_on_after_its_write_without_sending_it_again(api, requester, model, ledger):
    run = requester.ask(pay())
    model.will_fail(503)
    requester.approve(run["approvals"][0])
    assert requester.finished(run)["status"] == "failed"
    Run.objects.update(deadline_at=timezone.now() - timedelta(hours=1))

    assert go_on(api("publisher", "publishers"), run).status_code == 404
    answers = at_once(*[lambda: go_on(requester, run)] * 3)

    run = requester.finished(run)
    assert [answer.status_code for answer in answers] == [200] * 3
    assert (run["output"], run["error"]) == ("The tool said: paid 100 to Acme, receipt 1", None)
    assert len(ledger.calls) == 1
    assert AuditEntry.objects.get(action="run.continued").actor == "requester"


def test_a_broken_answer_is_not_doubled(requester, model):
    model.will_stream(chunk(content="You said"))
    run = requester.ask("Hi", session="s1")
    with requester.events(run) as response:
        last_id = list(events_of(response))[-1]["_id"]

    go_on(requester, run)

    with requester.events(run, last_id) as response:
        assert text_of(events_of(response)) == "You said: Hi"
    assert requester.messages("s1") == [("user", "Hi"), ("assistant", "You said: Hi")]
    assert model.bodies[0] == model.bodies[1]


def test_only_the_last_run_of_a_session_that_was_not_refused_goes_on(requester, model):
    earlier = failed_run(requester, model, session="s1")
    model.will_fail(400, "the content was flagged")
    refused = requester.ask("Rude", session="s1")
    last = failed_run(requester, model, session="s2")
    set_stop_switch("agent", "payments", reason="Month end", actor=TRUSTED)

    codes = [go_on(requester, run).json()["code"] for run in (earlier, refused, last)]

    assert codes == ["cannot_continue", "cannot_continue", "agent_stopped"]


def test_a_new_message_and_continuing_never_both_get_the_session(requester, model):
    run = failed_run(requester, model, session="s1")
    body = {"message": pay(), "session": "s1"}
    model.will_call(("ledger__pay", {"payee": "Acme", "amount": 1}))

    answers = at_once(
        lambda: go_on(requester, run), lambda: requester.post("/agents/payments/runs", json=body)
    )

    assert sorted(answer.status_code for answer in answers) == [200, 409]
    requester.until({"id": Run.objects.get(status__in=Run.ACTIVE).pk}, "waiting")


def test_continuing_gives_a_run_its_steps_anew(agent, requester):
    publish(change(agent, max_steps=1))
    run = requester.ask("call list_accounts")
    assert "limit of 1 steps" in run["error"]

    go_on(requester, run)

    assert requester.finished(run)["output"] == "The tool said: 1001, 2002"


@pytest.mark.parametrize("by_message", [True, False])
def test_the_model_sees_what_the_token_limit_cut_off(requester, model, by_message):
    model.will_stream(chunk(content="The total is 1,2"), ending("length"))
    run = requester.ask("Total?", session="s1")

    if by_message:
        run = requester.ask("continue", session="s1")
    else:
        go_on(requester, run)

    assert requester.finished(run)["status"] == "completed"
    fragment, request = (message["content"] for message in model.requests[-1]["messages"][2:])
    assert fragment.startswith("The total is 1,2\n\n(This answer was cut off")
    assert request.startswith("continue" if by_message else "Give the whole answer again")


def test_the_console_continues_a_models_runs_of_a_period(api, requester, model):
    other, leaver = api("other"), api("leaver")
    old, recent = (failed_run(requester, model, "Confidential") for _ in range(2))
    others, leavers = failed_run(other, model), failed_run(leaver, model)
    Run.objects.filter(pk=old["id"]).update(stopped_at=timezone.now() - timedelta(hours=2))
    change(leaver.user, is_active=False)
    console = Client()
    console.force_login(person("operator", "operators"))
    assert console.get(PAGE).status_code == 403
    console.force_login(person("publisher", "publishers"))

    page = console.get(PAGE)
    assert "Confidential" not in page.text
    assert [(row["runs"], row["people"]) for row in page.context["models"]] == [(3, 3)]
    submit(page, model="main")

    assert [requester.finished(recent)["status"], other.finished(others)["status"]] == [
        "completed"
    ] * 2
    left = Run.objects.filter(status="failed").values_list("pk", flat=True)
    assert set(map(str, left)) == {old["id"], leavers["id"]}
    assert "2 runs go on" in console.get(PAGE).text
    assert AuditEntry.objects.filter(action="run.continued", actor="publisher").count() == 2


def test_the_chat_has_a_button(server, requester, model, open_page):
    model.will_stream(chunk(content="You said"))
    requester.ask("Hi")
    page = open_page(server, requester.user)
    page.goto(f"{server.url}/chat/payments/{Run.objects.get().session_id}/")
    expect(page.get_by_text("Incomplete answer")).to_be_visible()

    page.get_by_role("button", name="Continue").click()

    expect(page.locator(".turn")).to_have_attribute("data-status", "completed")
    expect(page.locator(".answer")).to_have_text(["You said: Hi"])
    expect(page.get_by_role("button", name="Continue")).to_have_count(0)
