"""The `a2a-sdk` client against the running server."""

import asyncio
import json
import threading
import uuid

import httpx
import pytest
from a2a import types
from a2a.client import ClientConfig, create_client
from a2a.helpers.proto_helpers import new_data_part
from a2a.utils import errors
from google.protobuf.json_format import MessageToDict

from agents.models import Budget
from config.accounts.models import ApiToken
from sessions.models import Run
from tests.support import builders
from tests.support.api import events_of, pay

State = types.TaskState
CARD = "/agents/payments/a2a/.well-known/agent-card.json"


class Peer:
    """The official client, made from the agent's card, for tests that are not async."""

    def __init__(self, wait, person, *, streaming=False, version="1.0", agent="payments"):
        self._wait = wait
        headers = {"Authorization": person.headers["Authorization"]}
        http = httpx.AsyncClient(headers=headers, timeout=60, trust_env=False, verify=False)
        config = ClientConfig(httpx_client=http, streaming=streaming)
        source = url = f"{person.base_url}agents/{agent}/a2a"
        if version != "1.0":
            source = types.AgentCard(capabilities={"streaming": True})
            source.supported_interfaces.add(
                url=url, protocol_binding="JSONRPC", protocol_version=version
            )
        self.client = self._wait(create_client(source, config))

    def close(self):
        self._wait(self.client.close())

    def each(self, stream):
        async def take():
            return await anext(stream, None)

        return iter(lambda: self._wait(take()), None)

    def stream(self, *parts, configuration=None, **fields):
        parts = [types.Part(text=part) if isinstance(part, str) else part for part in parts]
        fields = {"message_id": str(uuid.uuid4()), "role": types.Role.ROLE_USER} | fields
        request = types.SendMessageRequest(
            message=types.Message(parts=parts, **fields), configuration=configuration
        )
        return self.each(self.client.send_message(request))

    def send(self, *parts, **fields):
        [answer] = self.stream(*parts, **fields)
        return answer.task

    def get(self, task, **fields):
        return self._wait(self.client.get_task(types.GetTaskRequest(id=task.id, **fields)))

    def cancel(self, task):
        return self._wait(self.client.cancel_task(types.CancelTaskRequest(id=task.id)))

    def list(self, **fields):
        return self._wait(self.client.list_tasks(types.ListTasksRequest(**fields)))

    def subscribe(self, task):
        return self.each(self.client.subscribe(types.SubscribeToTaskRequest(id=task.id)))


@pytest.fixture
def peer():
    """Its loop has a thread of its own: a browser's may be running in this one."""
    loop, peers = asyncio.new_event_loop(), []
    (thread := threading.Thread(target=loop.run_forever)).start()

    def wait(work):
        return asyncio.run_coroutine_threadsafe(work, loop).result()

    def connect(person, **options):
        peers.append(Peer(wait, person, **options))
        return peers[-1]

    yield connect
    for each in peers:
        each.close()
    wait(loop.shutdown_asyncgens())
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


def answer_of(task):
    assert task.status.state == State.TASK_STATE_COMPLETED
    return task.artifacts[0].parts[0].text


def artifact_after(events):
    text = ""
    for update in (event.artifact_update for event in events if event.HasField("artifact_update")):
        text = (text if update.append else "") + update.artifact.parts[0].text
    return text


def question_in(status):
    assert status.state == State.TASK_STATE_INPUT_REQUIRED
    return MessageToDict(status.message.parts[1].data)


def decision(question, approved=True, **more):
    return new_data_part({"id": question["id"], "approved": approved, **more})


def test_messages_tasks_and_contexts(agent, model, requester, api, peer):
    client = peer(requester)
    first = client.send("Hello", message_id="m1")
    data = new_data_part({"invoice": "0042", "lines": 3, "amount": 10.25})
    file = types.Part(raw=b"Net 30", filename="terms.txt")
    second = client.send("Check", data, file, context_id=first.context_id, message_id="m2")

    assert answer_of(first) == "You said: Hello"
    assert answer_of(second).endswith('Check\n{"amount":10.25,"invoice":"0042","lines":3}')
    assert model.requests[1]["messages"][1]["content"] == "Hello"
    assert requester.get(second.history[0].parts[1].url).content == b"Net 30"
    assert client.send("Hello", message_id="m1") == first == client.get(first)
    assert client.send("Check", data, file, context_id=first.context_id, message_id="m2") == second
    assert len(model.requests) == 2
    assert not client.get(first, history_length=0).history
    third = client.send(second.history[0].parts[1])
    assert "terms.txt" in answer_of(third)

    page = client.list(page_size=2)
    rest = client.list(page_size=2, page_token=page.next_page_token, include_artifacts=True)
    assert ([task.id for task in page.tasks], page.total_size) == ([third.id, second.id], 3)
    assert (list(rest.tasks), rest.next_page_token) == ([first], "")
    assert client.list(context_id=first.context_id).total_size == 2
    assert client.list(status=State.TASK_STATE_WORKING).total_size == 0
    Run.objects.filter(pk=second.id).update(rehearsal=True)
    assert [task.id for task in client.list().tasks] == [third.id, first.id]

    builders.publish(builders.draft_agent(agent.model, slug="another"))
    for stranger in (peer(api("other")), peer(requester, agent="another")):
        assert stranger.list().total_size == 0
        for reach in (stranger.get, stranger.cancel):
            with pytest.raises(errors.TaskNotFoundError):
                reach(first)
        with pytest.raises(errors.TaskNotFoundError):
            stranger.send("Hello", task_id=first.id)
        assert stranger.send("Hello", message_id="m1").id != first.id
        assert len(model.requests[-1]["messages"]) == 2


@pytest.mark.parametrize("version", ["1.0", "0.3"])
def test_it_streams_fails_and_is_cancelled(agent, model, requester, peer, version):
    client = peer(requester, streaming=True, version=version)
    model.will_call(("ledger__balance", {"account": "main"}), saying="Let me look.")
    model.will_say("It is", go_on := threading.Event(), " 5.\u2028Fine.")
    events = []
    for event in client.stream("Balance?"):
        events.append(event)
        if artifact_after(events) == "It is":
            go_on.set()

    assert artifact_after(events) == answer_of(client.get(events[0].task)) == "It is 5.\u2028Fine."
    assert events[-2].artifact_update.last_chunk
    assert events[-1].status_update.status.state == State.TASK_STATE_COMPLETED
    with pytest.raises(errors.TaskNotCancelableError):
        client.cancel(events[0].task)
    with pytest.raises(errors.UnsupportedOperationError):
        list(client.subscribe(events[0].task))

    model.will_fail(401)
    *_events, last = client.stream("Hello")
    assert last.status_update.status.state == State.TASK_STATE_FAILED
    assert "main" in last.status_update.status.message.parts[0].text

    model.will_say("Never", never := threading.Event())
    task = peer(requester).send("Go on", configuration={"return_immediately": True})
    following = client.subscribe(task)
    assert next(following).task.status.state == State.TASK_STATE_WORKING
    assert client.cancel(task).status.state == State.TASK_STATE_CANCELED
    assert list(following)[-1].status_update.status.state == State.TASK_STATE_CANCELED
    never.set()


def test_only_a_data_part_that_names_the_call_answers_it(agent, ledger, requester, peer):
    client = peer(requester)
    task = client.send(pay("12345678901234567.89"))
    question = question_in(task.status)
    assert question["metadata"]["arguments"] == {"payee": "Acme", "amount": "12345678901234567.89"}
    assert question["url"].endswith(f"/approvals/{question['id']}/")

    assert question_in(client.send("yes", task_id=task.id).status) == question
    other = client.send(pay(7))
    for part in (
        new_data_part({"approved": True}),
        decision(question, "yes"),
        decision(question, amount="1"),
        decision(question_in(other.status)),
    ):
        with pytest.raises(errors.InvalidParamsError):
            client.send(part, task_id=task.id)
    with pytest.raises(errors.InvalidRequestError, match="waiting for a person"):
        client.send(decision(question), context_id=task.context_id)
    rejected = client.send(decision(question_in(other.status), False), task_id=other.id)
    assert "I do not want this" in answer_of(rejected)
    assert ledger.paid == []

    for _again in range(2):
        assert answer_of(client.send(decision(question), task_id=task.id)).startswith("The tool")
    assert len(ledger.paid) == 1
    assert "12345678901234567.89" in ledger.calls[-1]


def test_an_approval_crosses_servers_under_the_same_rules(
    agent, ledger, requester, api, second_server, peer
):
    builders.add_rule(agent, "before", ("amount", "gt", 1000), approvers="treasury")
    approver = api("approver", "treasury")
    builders.publish(agent)
    here = peer(requester, streaming=True)
    there = peer(api("requester", at=second_server), streaming=True)

    first, *_rest, last = here.stream(pay(100))
    confirmation = decision(question_in(last.status_update.status))
    events = list(there.stream(confirmation, task_id=first.task.id))
    assert answer_of(here.get(first.task)).startswith("The tool said")
    assert artifact_after(events) or answer_of(events[0].task)

    first, *_rest, last = here.stream(pay(5000))
    question = question_in(last.status_update.status)
    with pytest.raises(errors.InvalidRequestError, match=r"treasury|own request"):
        list(there.stream(decision(question), task_id=first.task.id))
    with pytest.raises(errors.TaskNotFoundError):
        peer(approver).send(decision(question), task_id=first.task.id)
    following = there.subscribe(first.task)
    assert question_in(next(following).task.status)["id"] == question["id"]
    assert len(ledger.paid) == 1

    approver.approve(question).raise_for_status()

    events = list(following)
    assert artifact_after(events).startswith("The tool said")
    assert events[-1].status_update.status.state == State.TASK_STATE_COMPLETED
    assert len(ledger.paid) == 2


def test_a_sub_agents_call_is_answered_through_the_task(agent, ledger, requester, peer):
    agent.subagents.create(name="payer", description="Pays", prompt="Pay.", tools=["ledger.pay"])
    builders.publish(agent)
    client = peer(requester)
    task = client.send(f"call agent_payer {json.dumps({'task': pay(70)})}")
    question = question_in(task.status)
    assert (question["metadata"]["tool"], ledger.paid) == ("ledger.pay", [])

    assert "paid 70 to Acme" in answer_of(client.send(decision(question), task_id=task.id))
    assert ledger.paid == [("Acme", 70)]


def test_the_card_and_refusals(agent, requester, server):
    card = requester.get(CARD).json()
    assert card["supportedInterfaces"][0]["url"] == f"{server.url}/api/v1/agents/payments/a2a"
    assert card["securitySchemes"]["bearer"]["httpAuthSecurityScheme"]["scheme"] == "bearer"
    assert (card["version"], card["skills"][0]["id"]) == ("1", "payments")
    assert requester.get(CARD, headers={"Authorization": ""}).status_code == 401

    def post(method="SendMessage", params=None, version="1.0", **options):
        body = {"jsonrpc": "2.0", "id": 7, "method": method, "params": params or {}}
        options, headers = options or {"json": body}, {"A2A-Version": version}
        return requester.post("/agents/payments/a2a", headers=headers, **options)

    def error(*arguments, **options):
        response = post(*arguments, **options)
        return response.status_code, response.json()["error"]["code"]

    def saying(*parts, **fields):
        return {"message": {"messageId": "m", "role": "ROLE_USER", "parts": parts, **fields}}

    hello = {"text": "Hello"}
    for params in (
        {},
        {"message": 5},
        saying({"text": " "}),
        saying({"url": f"{server.url}/healthz"}),
        saying({"data": {"amount": 12345678901234567.89}}),
        saying({"raw": "", "filename": "empty.txt"}),
        saying(hello, role="ROLE_AGENT"),
        saying(hello, contextId="a\0"),
    ):
        assert error("SendStreamingMessage", params) == (200, -32602), params
    assert error("ListTasks", {"pageToken": "x"}) == (200, -32602)
    assert error("GetTask", {"id": "x"}) == (200, -32001)
    assert error("CreateTaskPushNotificationConfig") == (200, -32003)
    assert error("Nothing") == (200, -32601)
    assert error(params=saying(hello), version="") == (200, -32009)
    assert "A2A-Version: 1.0" in post(params=saying(hello), version="").json()["error"]["message"]
    assert error(content=b"{") == (200, -32700)
    assert error(content=b"[]") == (200, -32600)
    assert post(content=b" " * (4 * 2**20 + 1)).status_code == 413
    assert not Run.objects.exists()

    Budget.objects.create(name="One", scope="site", amount=1, measure="runs")
    streamed = post("SendStreamingMessage", saying(hello))
    assert streamed.headers["X-Agent-Version"] == "1"
    assert next(events_of(streamed))["result"]["task"]["id"] == streamed.headers["X-Run-Id"]
    refused = post("SendStreamingMessage", saying(hello, messageId="another"))
    assert (refused.status_code, refused.json()["error"]["data"]) == (429, {"code": "over_budget"})
    assert int(refused.headers["Retry-After"]) > 0
    ApiToken.objects.update(scopes=["read"])
    assert post("ListTasks").json()["result"]["totalSize"] == 1
    assert error(params=saying(hello)) == (403, -32000)
    builders.change(type(agent).objects.get(), open_to_everyone=False)
    assert requester.get(CARD).status_code == post("ListTasks").status_code == 404
