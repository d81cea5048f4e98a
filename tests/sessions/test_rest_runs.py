import threading

import httpx
import pytest

from sessions.models import Run, TraceStep
from tests.support.api import events_of, text_of
from tests.support.builders import change, group, publish
from tests.support.fake_model import chunk

PAY = 'call pay {"payee": "Acme", "amount": 100}'


def test_a_message_is_answered_and_kept(agent, requester, model):
    response = requester.post("/agents/payments/runs", json={"message": "Hello", "session": "s1"})

    assert response.json() | {"id": ""} == {
        "id": "",
        "session": "s1",
        "status": "completed",
        "output": "You said: Hello",
        "parsed": None,
        "citations": [],
        "warnings": [],
        "error": None,
        "calls": [],
        "approvals": [],
        "batches": [],
        "plan": [],
    }
    assert (response.headers["X-Agent-Version"], response.headers["X-Gray-Hit"]) == ("1", "false")
    assert requester.run(response.json()) == response.json()
    assert requester.messages("s1") == [("user", "Hello"), ("assistant", "You said: Hello")]
    assert model.requests[0]["messages"][0] == {"role": "system", "content": "You pay suppliers."}


def test_the_model_gets_the_session_so_far(agent, requester, model):
    first = requester.ask("One")
    requester.ask("Two", session=first["session"])

    said = [message["content"] for message in model.requests[-1]["messages"][1:]]
    assert said == ["One", "You said: One", "Two"]


def test_a_read_runs_at_once_and_each_step_is_traced(agent, requester):
    change(agent.model, input_price=2, output_price=10)

    run = requester.ask('call balance {"account": "1001"}')

    assert run["output"] == "The tool said: account 1001 holds 1200.50"
    assert [(call["tool"], call["status"]) for call in run["calls"]] == [
        ("ledger.balance", "succeeded")
    ]
    steps = TraceStep.objects.order_by("pk")
    assert [(step.name, step.input_tokens) for step in steps] == [
        ("main", 11),
        ("ledger.balance", None),
        ("main", 11),
    ]
    assert float(steps[0].cost) == (11 * 2 + 2 * 10) / 1e6


def test_a_write_waits_for_approval_and_is_then_sent(agent, requester, ledger):
    run = requester.ask(PAY)
    [approval] = run["approvals"]
    assert (run["status"], approval["status"], ledger.paid) == ("waiting", "pending", [])
    assert (approval["tool"], approval["arguments"]) == (
        "ledger.pay",
        {"payee": "Acme", "amount": 100},
    )

    assert requester.approve(approval).status_code == 200

    assert requester.finished(run)["output"] == "The tool said: paid 100 to Acme, receipt 1"
    assert ledger.paid == [("Acme", 100)]


def test_a_second_message_to_a_busy_session_is_refused(agent, requester):
    requester.ask(PAY, session="s1")

    response = requester.post("/agents/payments/runs", json={"message": "Hi", "session": "s1"})

    assert (response.status_code, response.json()["code"]) == (409, "session_busy")
    assert requester.messages("s1") == [("user", PAY)]


def test_an_idempotency_key_gives_the_same_run_to_the_same_user_only(agent, api, requester, model):
    def send(client, message="Hello"):
        headers = {"Idempotency-Key": "k1"}
        return client.post("/agents/payments/runs", json={"message": message}, headers=headers)

    first = send(requester).json()

    assert send(requester).json() == first
    assert len(model.requests) == 1
    assert send(requester, "Something else").status_code == 409
    assert send(api("colleague")).json()["id"] != first["id"]


def test_a_run_goes_on_when_its_caller_leaves(agent, requester, model):
    model.will_say("First half. ", go_on := threading.Event(), "Second half.")
    body = {
        "threadId": "t",
        "runId": "r",
        "messages": [{"id": "m", "role": "user", "content": "Hi"}],
    }
    with requester.stream("POST", "/agents/payments/agui", json=body) as response:
        next(event for event in events_of(response) if "delta" in event)

    go_on.set()

    run = requester.finished({"id": response.headers["X-Run-Id"]})
    assert run["output"] == "First half. Second half."


def test_cancelling_stops_the_answer_and_frees_the_session(agent, requester, model):
    model.will_say("The total is", threading.Event())
    run = requester.ask("Add it up", session="s1", wait=False)
    with requester.events(run) as response:
        events = events_of(response)
        next(event for event in events if "delta" in event)

        assert requester.post(f"/runs/{run['id']}/cancel").json()["status"] == "cancelled"

        assert list(events)[-1]["outcome"] == {"type": "cancelled"}
    assert requester.ask("Again", session="s1")["status"] == "completed"
    assert "The total is" not in str(model.requests[-1])


def test_events_resume_from_any_id_with_nothing_lost_or_doubled(agent, requester, model):
    model.will_call(("ledger__balance", {"account": "1"}), saying="Looking.")
    model.will_stream(chunk(reasoning_content="Hm."), chunk("stop", content="It holds 1200.50."))
    run = requester.ask("Balance?")
    with requester.events(run) as response:
        whole = list(events_of(response))

    assert text_of(whole) == "Looking.It holds 1200.50."
    for index, event in enumerate(whole):
        with requester.events(run, event["_id"]) as response:
            assert list(events_of(response)) == whole[index + 1 :]


def test_events_resume_in_the_middle_of_an_answer(agent, requester, model):
    model.will_say("First half. ", go_on := threading.Event(), "Second half.")
    run = requester.ask("Hi", wait=False)
    with requester.events(run) as response:
        first = next(event for event in events_of(response) if "delta" in event)
    go_on.set()
    requester.finished(run)

    with requester.events(run, first["_id"]) as response:
        assert first["delta"] + text_of(events_of(response)) == "First half. Second half."


def test_another_users_objects_do_not_exist(agent, api, requester):
    run, stranger = requester.ask(PAY, session="s1"), api("stranger")
    approval = run["approvals"][0]["id"]

    responses = [
        stranger.get(f"/runs/{run['id']}"),
        stranger.get(f"/runs/{run['id']}/events"),
        stranger.post(f"/runs/{run['id']}/cancel"),
        stranger.get("/agents/payments/sessions/s1/messages"),
        stranger.get(f"/approvals/{approval}"),
        stranger.approve({"id": approval}),
        stranger.record({"id": approval}, True),
        stranger.post(f"/approvals/{approval}/withdraw"),
    ]

    assert [response.status_code for response in responses] == [404] * len(responses)
    assert stranger.get("/approvals").json() == {"results": [], "next": None}
    assert stranger.ask("Mine", session="s1")["status"] == "completed"


def test_only_the_audience_can_use_an_agent(agent, api, requester):
    change(agent, open_to_everyone=False).audience_groups.add(group("payables"))

    assert requester.post("/agents/payments/runs", json={"message": "Hi"}).status_code == 404
    assert api("clerk", "payables").ask("Hi")["status"] == "completed"


def test_publishing_and_rolling_back_govern_the_next_run(agent, api, requester, model):
    def prompt_of_next_run():
        response = requester.post("/agents/payments/runs", json={"message": "Hi"})
        return response.headers["X-Agent-Version"], model.requests[-1]["messages"][0]["content"]

    publisher = api("publisher", "publishers")
    change(agent, prompt="Be brief.")
    assert prompt_of_next_run() == ("1", "You pay suppliers.")

    assert requester.post("/agents/payments/publish", json={}).status_code == 403
    assert publisher.post("/agents/payments/publish", json={"note": "x"}).json() == {"version": 2}
    assert prompt_of_next_run() == ("2", "Be brief.")

    assert publisher.post("/agents/payments/rollback", json={"version": 9}).status_code == 400
    assert publisher.post("/agents/payments/rollback", json={"version": 1}).json() == {"version": 1}
    assert prompt_of_next_run() == ("1", "You pay suppliers.")


def test_a_run_keeps_its_version_through_an_approval(agent, requester, model):
    run = requester.ask(PAY)
    publish(change(agent, prompt="Be brief."))

    requester.approve(run["approvals"][0])

    assert requester.finished(run)["status"] == "completed"
    assert model.requests[-1]["messages"][0]["content"] == "You pay suppliers."


def test_messages_come_in_pages(agent, requester):
    for number in range(3):
        requester.ask(f"Message {number}", session="a/b c")

    page = requester.get("/agents/payments/sessions/a%2Fb%20c/messages?limit=4").json()
    rest = requester.get(page["next"]).json()

    assert [len(page["results"]), len(rest["results"]), rest["next"]] == [4, 2, None]
    assert rest["results"][0]["content"] == "Message 2"


def test_bad_requests_name_the_field(agent, requester):
    cases = [
        (b"{", "body"),
        (b"[]", "body"),
        (b"\xff\xfe", "body"),
        (b"[" * 100_000, "body"),
        (b'{"message": 1e999999999}', "body"),
        (b"{}", "message"),
        (b'{"message": "  "}', "message"),
        (b'{"message": 7}', "message"),
        (b'{"message": "%b"}' % (b"x" * 100_001), "message"),
        (b'{"message": "Hi", "session": "%b"}' % (b"x" * 201), "session"),
        (b'{"message": "Hi", "session": "a\\u0000"}', "session"),
        (b'{"message": "Hi", "session": "a\\nb"}', "session"),
        (b'{"message": "Hi", "session": ".."}', "session"),
        (b'{"message": "Hi", "wait": "no"}', "wait"),
        (b'{"message": "Hi", "sesion": "s1"}', "sesion"),
    ]
    for body, field in cases:
        response = requester.post("/agents/payments/runs", content=body)
        assert (response.status_code, response.json()["field"]) == (400, field), body[:40]
    assert not Run.objects.exists()


@pytest.mark.parametrize("path", ["/agents/payments/runs", "/agents/payments/publish"])
def test_an_oversized_request_is_refused(agent, requester, path):
    response = requester.post(path, content=b" " * (4 * 2**20 + 1))

    assert (response.status_code, response.json()["field"]) == (413, "body")


def test_every_call_needs_a_standing_token(agent, server, requester):
    run = requester.ask("Hi")
    requester.user.tokens.update(revoked_at="2020-01-01T00:00Z")
    calls = [
        ("POST", "/agents/payments/runs"),
        ("POST", "/agents/payments/agui"),
        ("GET", f"/runs/{run['id']}"),
        ("GET", f"/runs/{run['id']}/events"),
        ("GET", "/approvals"),
    ]

    for method, path in calls:
        assert requester.request(method, path).status_code == 401
        bare = httpx.request(method, f"{server.url}/api/v1{path}", trust_env=False, verify=False)
        assert (bare.status_code, bare.headers["WWW-Authenticate"]) == (401, "Bearer")


def test_nul_does_not_stop_a_conversation(agent, requester, model):
    model.will_call(("ledger__balance", {"account": "INV\0-77", "INV\0": 1}), saying="INV\0-77")

    run = requester.ask("INV\0-77", session="s1")

    assert run["output"] == "The tool said: account INV\ufffd-77 holds 1200.50"
    assert requester.ask("Next", session="s1")["status"] == "completed"
    assert requester.messages("s1")[:2] == [("user", "INV\ufffd-77"), ("assistant", "INV\ufffd-77")]


def test_the_schema_lists_every_call(requester):
    schema = requester.get("/schema").json()

    assert {
        "/api/v1/agents/{slug}/agui",
        "/api/v1/agents/{slug}/runs",
        "/api/v1/runs/{run_id}/events",
        "/api/v1/approvals/{call_id}/decision",
    } <= schema["paths"].keys()
    references = str(schema).split("#/components/schemas/")[1:]
    assert {text.partition("'")[0] for text in references} <= schema["components"]["schemas"].keys()
