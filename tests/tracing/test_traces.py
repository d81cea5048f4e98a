import json

import pytest

from agents.skills.binding import bind_skill
from config.core.models import AuditEntry
from sessions.models import TraceStep
from tests.long_work.test_subagents import declared, hand  # noqa: F401
from tests.skills.test_agents import close
from tests.support import builders
from tests.support.api import pay
from tests.support.knowledge import add_base, add_document
from tests.tracing.steps import outline, spans, trace_of


@pytest.fixture
def reader(api):
    return api("reader", "auditors", "conversation_readers")


def readings():
    return list(
        AuditEntry.objects.filter(action="conversation.read").values_list("actor", "subject_id")
    )


def test_it_holds_attempts_the_gate_and_the_wait(agent, api, requester, model):
    approver = api("approver", "treasury")
    builders.add_rule(agent, "before", approvers="treasury")
    builders.publish(agent)
    model.will_fail(503, "overloaded")
    run = requester.ask(pay(70))
    [waiting] = spans(trace_of(requester, run), "wait")
    approver.approve(run["approvals"][0])
    requester.finished(run)

    trace = trace_of(requester, run)

    assert waiting["ended_at"] is None
    assert (trace["version"], trace["is_candidate"]) == (2, False)
    assert outline(trace["root"]) == ["model", "model", "tool", ["wait", "request"], "model"]
    failed, retried, last = spans(trace, "model")
    assert [span["details"]["attempt"] for span in (failed, retried, last)] == [1, 2, 1]
    assert (failed["failed"], failed["details"]["http_status"]) == (True, 503)
    assert "overloaded" in failed["content"]["error"]
    assert retried["details"]["first_token_ms"] >= 0
    prompt = model.requests[-1]["messages"][0]["content"]
    assert last["details"]["prompt"] == {"instructions": len(prompt)}
    assert trace["root"]["input_tokens"] == retried["input_tokens"] + last["input_tokens"] == 22
    [call], [wait] = spans(trace, "tool"), spans(trace, "wait")
    assert (call["details"]["mode"], call["details"]["layer"]) == ("before", 3)
    assert json.loads(call["content"]["arguments"]) == {"payee": "Acme", "amount": 70}
    assert wait["details"] == {"approved_by": ["approver"]}
    assert "instructions" not in trace["root"]["details"]
    assert readings() == []


def test_figures_are_for_overseers_and_words_for_readers(agent, api, requester, reader, model):
    builders.change(agent, owner=builders.person("editor", "operators"))
    model.will_fail(503, "cannot read Zephyr")
    run = requester.ask('call balance {"account": "Zephyr"}')
    path = f"/runs/{run['id']}/trace"

    for outsider in (api("colleague", "operators"), api("only_reader", "conversation_readers")):
        assert outsider.get(path).status_code == 404
    for overseer in (api("editor"), api("publisher", "publishers"), api("auditor", "auditors")):
        assert "Zephyr" not in overseer.get(path).raise_for_status().text
        assert overseer.get(path, params={"content": "true"}).status_code == 403
    assert "Zephyr" not in reader.get(path).text
    assert reader.get(path, params={"content": "maybe"}).status_code == 400
    assert readings() == []

    root = trace_of(reader, run, content="true")["root"]

    assert "Zephyr" in root["content"]["message"]
    assert root["details"]["instructions"] == "You pay suppliers."
    assert readings() == [("reader", run["id"])]


def test_a_held_result_stays_held(agent, api, requester, reader):
    approver = api("approver", "treasury")
    builders.add_rule(agent, "after", key="ledger.balance", approvers="treasury")
    builders.publish(agent)
    run = requester.ask('call balance {"account": "1001"}')

    def is_shown():
        traces = [trace_of(client, run, content="true") for client in (requester, reader)]
        return ["holds 1200.50" in str(trace) for trace in traces]

    assert is_shown() == [False, False]
    approver.approve(run["approvals"][0])
    requester.finished(run)
    assert is_shown() == [True, True]


def test_a_deleted_conversation_shows_no_content(agent, requester, reader, model):
    model.will_fail(503, "cannot read Zephyr")
    run = requester.ask(pay(70, "Zephyr"), session="s")
    requester.approve(run["approvals"][0])
    requester.finished(run)
    requester.delete("/agents/payments/sessions/s").raise_for_status()

    trace = trace_of(reader, run, content="true")

    assert (trace["is_deleted"], len(spans(trace, "tool"))) == (True, 1)
    assert "Zephyr" not in str(trace)
    assert not TraceStep.objects.exclude(error="").exists()
    assert requester.get(f"/runs/{run['id']}/trace").status_code == 404


def test_memory_is_measured_and_never_shown(agent, requester, reader, model):
    builders.publish(builders.change(agent, memory={"enabled": True, "collect": "when_asked"}))
    model.will_call(("remember", {"quote": "I bank with Zephyr", "field": "preferences"}))
    telling = requester.ask("Remember that I bank with Zephyr")

    trace = trace_of(reader, requester.ask("Hello"), content="true")

    assert spans(trace, "model")[0]["details"]["prompt"]["memory"] > 0
    assert "Zephyr" not in str(trace)
    assert spans(trace_of(reader, telling, content="true"), "tool")[0]["content"] == {}


def test_a_subagent_is_nested_in_its_call(declared, requester, reader):  # noqa: F811
    run = requester.ask(hand('call balance {"account": "1001"}'))

    trace = trace_of(reader, run)

    inner = ["agent", ["model", "tool", "model"]]
    assert outline(trace["root"]) == ["model", "tool", inner, "model"]
    assert spans(trace, "agent")[1]["details"]["instructions"] == "You only pay."
    assert trace["root"]["input_tokens"] == 44


def test_retrieval_and_skills_show_what_was_used(agent, server, requester, reader, model):
    add_document(base := add_base(), "policy.txt", "The travel limit is 500.")
    agent.knowledge_bindings.create(base=base, use="prompt")
    bind_skill(agent.pk, close(), actor=builders.TRUSTED)
    builders.publish(agent)
    model.will_call(("load_skill", {"name": "close"}))
    model.will_say("Done.")

    trace = trace_of(reader, requester.ask("What is the travel limit?"), content="true")

    assert outline(trace["root"]) == ["retrieval", "model", "skill", "model"]
    [retrieval], [skill] = spans(trace, "retrieval"), spans(trace, "skill")
    assert (retrieval["name"], retrieval["details"]["passages"]) == ("policies", 1)
    assert retrieval["content"] == {"sources": "policy.txt"}
    assert (skill["details"]["skill"], skill["details"]["version"]) == ("close", 1)
    assert "limit is 500" not in str(trace)
