"""The real `@ag-ui/client` from npm, which checks the order and shape of every event."""

import json
import os
import subprocess

import pytest

from tests.support.builders import add_rule, publish
from tests.support.environment import require_program
from tests.support.fake_model import chunk, ending
from tests.support.npm import install_packages

ACME = '{"payee":"Acme","amount":100}'
GLOBEX = '{"payee":"Globex","amount":250.50}'
ACCOUNT = '{"account":"1001"}'
BALANCE = "account 1001 holds 1200.50"


class Client:
    """What one HttpAgent holds after its latest run."""

    def __init__(self, process):
        self._process = process

    def say(self, text):
        self._run({"say": text})

    def resume(self, *payloads):
        """One payload for each pending interrupt. None sends no payload."""
        entries = [
            {"interruptId": interrupt["id"], "status": "resolved"}
            | ({"payload": payload} if payload else {})
            for interrupt, payload in zip(self.interrupts, payloads, strict=True)
        ]
        self._run({"resume": entries})

    def _run(self, order):
        print(json.dumps(order), file=self._process.stdin, flush=True)
        state = json.loads(self._process.stdout.readline())
        assert state["complaints"] == []
        self.thread, self.messages = state["threadId"], state["messages"]
        self.interrupts, self.last_event = state["pendingInterrupts"], state["events"][-1]

    @property
    def outcome(self):
        assert self.last_event["type"] == "RUN_FINISHED", self.last_event
        return self.last_event["outcome"]["type"]

    @property
    def said(self):
        return [(m["role"], m["content"]) for m in self.messages if m.get("content")]

    @property
    def calls(self):
        """Each call as (name, arguments, every result that the client has for it)."""
        return [
            (
                call["function"]["name"],
                call["function"]["arguments"],
                [m["content"] for m in self.messages if m.get("toolCallId") == call["id"]],
            )
            for message in self.messages
            for call in message.get("toolCalls", ())
        ]


@pytest.fixture(scope="session")
def driver(tmp_path_factory):
    node, folder = require_program("node"), tmp_path_factory.mktemp("agui_client")
    install_packages("agui_client", folder)
    return [node, folder / "driver.js"]


@pytest.fixture
def client(driver, agent, server, requester):
    env = {
        "AGUI_URL": f"{server.url}/api/v1/agents/{agent.slug}/agui",
        "AGUI_AUTHORIZATION": requester.headers["Authorization"],
    }
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(driver, env=os.environ | env, encoding="utf-8", **pipes) as process:
        yield Client(process)
        process.kill()


def test_a_chat_of_two_turns(client, requester, model):
    client.say("One")
    client.say("二")

    assert client.outcome == "success"
    assert client.said == [
        ("user", "One"),
        ("assistant", "You said: One"),
        ("user", "二"),
        ("assistant", "You said: 二"),
    ]
    assert requester.messages(client.thread) == client.said
    assert [(m["role"], m["content"]) for m in model.requests[-1]["messages"][1:]] == client.said[
        :3
    ]


def test_a_tool_turn(client, model):
    model.will_call(("ledger__balance", ACCOUNT), saying="I will look.")

    client.say("What is in 1001?")

    assert client.outcome == "success"
    assert client.calls == [("ledger__balance", ACCOUNT, [BALANCE])]
    assert client.said[1:] == [
        ("assistant", "I will look."),
        ("tool", BALANCE),
        ("assistant", f"The tool said: {BALANCE}"),
    ]


def test_reasoning_is_a_message_of_its_own_and_the_chat_goes_on(client, model):
    thoughts = [chunk(reasoning_content="Two and two. "), chunk(reasoning_content="Easy.")]
    model.will_stream(*thoughts, chunk(content="Four."), ending())

    client.say("2 + 2?")
    client.say("Thanks")

    assert client.said == [
        ("user", "2 + 2?"),
        ("reasoning", "Two and two. Easy."),
        ("assistant", "Four."),
        ("user", "Thanks"),
        ("assistant", "You said: Thanks"),
    ]


def test_an_approved_write_is_paid_once_and_shown_once(client, model, ledger):
    model.will_call(("ledger__pay", ACME), saying="I will pay.")
    client.say("Pay Acme")
    [interrupt], [call] = client.interrupts, client.messages[-1]["toolCalls"]
    assert (client.outcome, interrupt["toolCallId"]) == ("interrupt", call["id"])
    assert ledger.paid == []

    client.resume({"approved": True})

    receipt = "paid 100 to Acme, receipt 1"
    assert (client.outcome, client.interrupts) == ("success", [])
    assert client.calls == [("ledger__pay", ACME, [receipt])]
    assert client.said[1:] == [
        ("assistant", "I will pay."),
        ("tool", receipt),
        ("assistant", f"The tool said: {receipt}"),
    ]
    assert ledger.paid == [("Acme", 100)]


def test_a_rejected_write_is_not_paid_and_the_model_hears_why(client, model, ledger):
    client.say(f"call pay {ACME}")

    client.resume({"approved": False, "reason": "Wrong supplier"})

    [observation] = model.last_results
    assert "Wrong supplier" in observation
    assert (client.outcome, client.calls) == ("success", [("ledger__pay", ACME, [observation])])
    assert ledger.paid == []


def test_two_approvals_beside_a_read(client, ledger):
    client.say(f"call pay {ACME}\ncall balance {ACCOUNT}\ncall pay {GLOBEX}")
    assert (len(client.interrupts), ledger.paid) == (2, [])

    client.resume({"approved": True}, {"approved": True})

    assert client.outcome == "success"
    assert sorted(ledger.paid) == [("Acme", 100), ("Globex", 250.5)]
    assert [
        (arguments, [r.partition(",")[0] for r in rs]) for _, arguments, rs in client.calls
    ] == [
        (ACME, ["paid 100 to Acme"]),
        (ACCOUNT, [BALANCE]),
        (GLOBEX, ["paid 250.5 to Globex"]),
    ]


def test_a_resume_fetches_the_answer_after_another_person_approved(client, agent, api, ledger):
    approver = api("approver1", "treasury")
    add_rule(agent, "before", approvers="treasury")
    publish(agent)
    client.say(f"call pay {ACME}")
    client.resume(None)
    [interrupt] = client.interrupts
    approver.approve(interrupt).raise_for_status()
    approver.approval_in(interrupt, "succeeded")

    client.resume(None)

    assert client.outcome == "success"
    assert client.calls == [("ledger__pay", ACME, ["paid 100 to Acme, receipt 1"])]
    assert ledger.paid == [("Acme", 100)]


@pytest.mark.parametrize("spoken", [[], ["Half an"]], ids=["refused", "cut off"])
def test_a_failed_run_is_followed_by_a_good_one(client, model, spoken):
    if spoken:
        model.will_stream(*(chunk(content=text) for text in spoken))
    else:
        model.will_fail(401)
    client.say("One")
    assert client.last_event["type"] == "RUN_ERROR"
    assert "“main” failed" in client.last_event["message"]

    client.say("Two")

    assert client.outcome == "success"
    assert client.said[:-1] == [
        ("user", "One"),
        *(("assistant", s) for s in spoken),
        ("user", "Two"),
    ]
    assert client.said[-1][1].endswith("Two")
