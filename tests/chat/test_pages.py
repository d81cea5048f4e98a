import re

import pytest
from django.test import Client

from agents.live import usable_agent
from config.accounts.caller import present_caller
from sessions.chat.views import TURNS_PER_PAGE
from sessions.engine.starting import NewMessage, start_run_of
from sessions.models import Run, Session, ToolCall
from tests.inbox.pages import signed_in
from tests.support.builders import add_rule, change, person, publish
from tests.support.environment import eventually

HTMX = {"HX-Request": "true"}
PAY = 'call pay {"payee": "Acme", "amount": 100}'


def send(client, text="Hello", message_id="m1", to="/chat/payments/"):
    return client.post(f"{to}messages", {"text": text, "message_id": message_id})


def test_a_visitor_is_sent_to_sign_in_and_a_form_is_refused_in_place(agent, client):
    assert client.get("/chat/payments/").url == "/accounts/login/?next=/chat/payments/"
    assert send(Client(headers=HTMX)).status_code == 401


def test_only_what_is_published_and_open_to_the_person_is_shown(agent):
    client = signed_in("requester")
    change(agent, name="Unreleased", description="Unreleased", starter_prompts="Unreleased")
    pages = client.get("/chat/").text + client.get("/chat/payments/").text
    assert "Payments" in pages
    assert "Unreleased" not in pages
    address = send(client)["HX-Redirect"]

    change(agent, open_to_everyone=False)

    assert "No published agent is open to you" in client.get("/chat/").text
    assert client.get("/chat/payments/").status_code == 404
    assert send(client, message_id="m2", to=address).status_code == 404
    assert "You can still read the conversation" in client.get(address).text


def test_another_persons_conversation_does_not_exist(agent):
    address = send(signed_in("requester"), "Salary run")["HX-Redirect"]
    run, other = Run.objects.get(), signed_in("colleague")

    assert other.get(address).status_code == 404
    assert other.get(f"{address}before/{run.pk}").status_code == 404
    assert send(other, to=address).status_code == 404
    assert other.post("/chat/runs/stop", {"run": run.pk}).status_code == 404
    assert "Salary run" not in other.get("/chat/").text


def test_a_stream_is_only_for_its_signed_in_owner(agent, server, requester):
    run = requester.ask("Hello")

    def stream(client):
        cookie = client.cookies.output(attrs=[], header="", sep=";").strip()
        return requester.get(
            f"{server.url}/chat/runs/{run['id']}/stream", headers={"Cookie": cookie}
        )

    assert "You said: Hello" in stream(signed_in("requester")).text
    assert stream(signed_in("colleague")).status_code == 404
    assert stream(Client()).status_code == 401


def test_sending_twice_stores_one_message(agent):
    client = signed_in("requester")

    assert send(client)["HX-Redirect"] == send(client)["HX-Redirect"]
    assert (Session.objects.count(), Run.objects.count()) == (1, 1)


@pytest.mark.parametrize(
    ("text", "why"), [(" \n", "empty"), ("x" * 100_001, "too long")], ids=["empty", "long"]
)
def test_a_bad_message_is_refused_with_the_reason(agent, text, why):
    response = send(signed_in("requester"), text)

    assert (response.status_code, Run.objects.count()) == (400, 0)
    assert why in response.json()["detail"]


def test_rehearsals_are_not_listed(agent):
    client = signed_in("requester")
    caller, stamp = present_caller(person("requester").pk)
    live = usable_agent(stamp, "payments", caller)
    start_run_of(live, NewMessage("Trial"), caller=caller, stamp=stamp, rehearsal=True)

    assert "Trial" not in client.get("/chat/").text


def test_a_long_conversation_opens_at_its_end_and_goes_back_page_by_page(agent):
    client, address = signed_in("requester"), "/chat/payments/"
    for number in range(TURNS_PER_PAGE + 2):
        response = send(client, f"Question {number}", f"m{number}", to=address)
        address = response.get("HX-Redirect", address)
        Run.objects.update(status=Run.Status.COMPLETED)

    def numbers(page):
        return [int(number) for number in re.findall(r"Question (\d+)</p>", page)]

    page = client.get(address).text
    earlier = client.get(re.search(r'hx-get="([^"]+/before/[^"]+)"', page)[1]).text
    assert numbers(earlier) == [0, 1]
    assert numbers(page) == list(range(2, TURNS_PER_PAGE + 2))


def test_a_result_under_review_is_shown_only_to_those_who_may_sign(agent, requester):
    reviewer, asker = signed_in("approver1", "treasury"), signed_in("requester")
    add_rule(agent, "after", key="ledger.balance", approvers="treasury")
    publish(agent)
    [approval] = requester.ask('call balance {"account": "1001"}')["approvals"]
    card, chat = f"/approvals/{approval['id']}", f"/chat/payments/{Session.objects.get().pk}/"

    assert "1200.50" in reviewer.get(f"{card}/").text
    assert "1200.50" not in asker.get(f"{card}/").text + asker.get(chat).text
    assert signed_in("colleague").get(f"{card}/").status_code == 404
    assert asker.post(f"{card}/decision", {"decision": "approve"}).status_code == 403
    assert reviewer.post(f"{card}/decision", {"decision": "reject"}).status_code == 400

    withheld = reviewer.post(f"{card}/decision", {"decision": "reject", "reason": "Confidential"})
    requester.finished({"id": approval["run"]})
    assert "Withheld" in withheld.text
    assert "1200.50" not in asker.get(chat).text


def test_the_requester_withdraws_from_the_card(agent, requester, ledger):
    [approval] = requester.ask(PAY)["approvals"]

    card = signed_in("requester").post(f"/approvals/{approval['id']}/withdrawal")

    requester.finished({"id": approval["run"]})
    assert "Withdrawn" in card.text
    assert ledger.paid == []


def test_an_unknown_outcome_is_recorded_from_the_card(agent, requester, ledger):
    client = signed_in("requester")
    [approval] = requester.ask(PAY)["approvals"]
    card = f"/approvals/{approval['id']}"
    ledger.drops_next_reply = True
    client.post(f"{card}/decision", {"decision": "approve"})
    eventually(ToolCall.objects.filter(state="unknown").exists)

    assert f'<code class="copyable">{approval["id"]}</code>' in client.get(f"{card}/").text
    assert client.post(f"{card}/outcome", {"note": "Receipt 1"}).status_code == 400
    recorded = client.post(f"{card}/outcome", {"happened": "yes", "note": "Receipt 1"})

    assert "did happen: Receipt 1" in recorded.text
    assert requester.finished({"id": approval["run"]})["status"] == "completed"
