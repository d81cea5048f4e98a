"""Fallbacks, breakers and redirects, and what each provider is sent."""

from decimal import Decimal

import pytest

from agents.models import LanguageModel
from config.core.models import AuditEntry, Breaker
from sessions.models import TraceStep
from tests.support.api import events_of, pay, text_of
from tests.support.builders import add_model, change
from tests.support.environment import eventually
from tests.support.fake_model import DONE, FakeModel, call_chunk, chunk, ending, sse
from tests.support.native_streams import (
    ANTHROPIC,
    GEMINI,
    claude,
    claude_call,
    claude_redacted,
    claude_text,
    claude_thinking,
    gemini,
    gemini_call,
)

PAYMENT = {"payee": "Acme", "amount": 5}


def main(**values):
    return change(LanguageModel.objects.get(name="main"), **values)


def asked():
    steps = TraceStep.objects.filter(kind="model").order_by("pk")
    return list(steps.values_list("name", "succeeded"))


def answer_to(run, client):
    """By its events, which outwait the import of LiteLLM."""
    with client.events(run) as response:
        return text_of(events_of(response))


@pytest.fixture
def spare(agent):
    with FakeModel() as fake:
        fake.row = add_model(fake.api_base, "spare", retries=0)
        yield fake


def test_fallbacks_are_asked_in_order_and_each_attempt_is_traced(spare, requester, model):
    change(spare.row, fallback=add_model(spare.api_base, "last"))
    main(retries=1, fallback=spare.row)
    model.will_fail(503, times=2)
    spare.will_fail(401)

    assert requester.ask("Hi")["output"] == "You said: Hi"
    assert asked() == [("main", False), ("main", False), ("spare", False), ("last", True)]


def test_no_fallback_after_words_or_for_refused_content(spare, requester, model):
    main(fallback=spare.row)
    model.will_stream(chunk(content="The total"))
    model.will_fail(400, "inappropriate content")

    assert [requester.ask("Hi")["status"] for _ in range(2)] == ["failed", "failed"]
    assert spare.requests == []


def test_a_message_stays_unless_its_own_model_refuses_its_content(spare, requester, model):
    main(retries=0, fallback=spare.row)
    model.will_fail(400, "Unsupported parameter: 'top_p'")
    spare.will_fail(400, "maximum context length exceeded")

    error = requester.ask("First", session="s1")["error"]
    requester.ask("Second", session="s1")

    assert ("“main” failed" in error, "“spare” failed" in error) == (True, True)
    assert model.requests[-1]["messages"][1]["content"] == "First"
    assert not Breaker.objects.exists()


def test_the_breaker_opens_after_five_failed_runs_and_a_success_closes_it(spare, requester, model):
    main(retries=1)
    model.will_fail(500, times=10)
    for _ in range(5):
        assert "HTTP 500" in requester.ask("Hi")["error"]

    assert "it keeps failing" in requester.ask("Hi")["error"]
    main(fallback=spare.row)
    assert requester.ask("Hi")["status"] == "completed"
    assert (len(model.requests), Breaker.objects.get(subject="model:main").failures) == (10, 5)

    Breaker.objects.update(open_until=None)
    main(retries=2)
    assert requester.ask("Hi")["status"] == "completed"
    assert (len(model.requests), Breaker.objects.count()) == (11, 0)


def test_a_redirect_holds_from_the_next_step_and_in_every_process(
    spare, api, requester, second_server, model, ledger
):
    publisher, elsewhere = api("publisher", "publishers"), api("other", at=second_server)
    switch = {"to": "spare", "reason": "Outage"}
    elsewhere.ask("Hi")
    ledger.answering.clear()
    run = requester.ask('call balance {"account": "1"}', wait=False)
    eventually(lambda: ledger.calls)

    assert requester.post("/models/main/redirect", json=switch).status_code == 403
    assert publisher.post("/models/main/redirect", json=switch).json()["to"] == "spare"
    ledger.answering.set()

    assert requester.finished(run)["status"] == "completed"
    elsewhere.ask("Hi")
    back = publisher.post("/models/spare/redirect", json={**switch, "to": "main"})
    assert (back.status_code, back.json()["field"]) == (400, "to")
    assert publisher.delete("/models/main/redirect").json()["to"] is None
    elsewhere.ask("Hi")
    assert [name for name, _ in asked()] == ["main", "main", "spare", "spare", "main"]
    entries = AuditEntry.objects.filter(action__contains="redirect")
    assert [entry.actor for entry in entries] == ["publisher", "publisher"]


def test_reasoning_goes_back_to_its_own_model_only(spare, requester, model):
    main(retries=0, fallback=spare.row)
    details = [{"type": "reasoning.encrypted", "data": "sealed-1"}]
    model.will_stream(
        chunk(reasoning_content="sealed-2", reasoning_details=details),
        call_chunk(0, "ledger__list_accounts", {}, extra_content={"signature": "sealed-3"}),
        ending("tool_calls"),
    )
    model.will_fail(503)

    assert requester.ask("Accounts?")["output"] == "The tool said: 1001, 2002"
    assert [sent.bodies[-1].count(b"sealed") for sent in (model, spare)] == [3, 0]


def test_a_required_call_is_required_once_per_message(agent, requester, model):
    main(tool_choice="required")
    for _ in range(2):
        assert requester.ask("call list_accounts", session="s1")["status"] == "completed"

    assert [body.get("tool_choice") for body in model.requests] == ["required", None] * 2


def test_each_request_begins_with_the_bytes_of_the_one_before(agent, server, requester, model):
    requester.ask("Hello", session="s1")
    run = requester.ask(pay("100.50") + "\ncall list_accounts", session="s1")
    server.restart()
    requester.approve(run["approvals"][0])
    requester.finished(run)
    requester.ask("Thanks", session="s1")

    starts = [body[: body.rindex(b'],"stream":true')] for body in model.bodies]
    assert starts[0].index(b'"tools"') < starts[0].index(b'"system"') < starts[0].index(b"Hello")
    assert [starts[turn + 1].startswith(starts[turn]) for turn in range(3)] == [True] * 3


def test_cost_counts_cached_tokens_and_is_unknown_without_their_price(agent, requester, model):
    usage = {"prompt_tokens": 1000, "completion_tokens": 10, "prompt_cache_hit_tokens": 900}
    for prices in ({}, {"input_price": 2, "output_price": 10}, {"cached_input_price": "0.2"}):
        main(**prices)
        model.will_stream(chunk("stop", content="Hi"), sse({"usage": usage}), DONE)
        requester.ask("Hi")

    steps = TraceStep.objects.order_by("pk").values_list("cached_tokens", "cost")
    assert list(steps) == [(900, None), (900, None), (900, Decimal("0.00048"))]


@pytest.mark.parametrize("reason", ["abort", "insufficient_system_resource", "content_filter"])
def test_an_answer_that_the_provider_ended_early_runs_no_call(
    agent, requester, model, ledger, reason
):
    model.will_stream(call_chunk(0, "ledger__list_accounts", ""), ending(reason))

    assert (reason in requester.ask("Accounts?")["error"], ledger.calls) == (True, [])


def test_claudes_thinking_survives_a_wait_and_a_restart(agent, server, requester, model, ledger):
    main(**ANTHROPIC, api_base=model.base_url, extra_body={"thinking": {"type": "adaptive"}})
    blocks = [claude_thinking("check ", "ledger", signature="c2ln"), claude_redacted("c2VhbGVk")]
    model.will_stream(*claude(*blocks, claude_call("ledger__pay", PAYMENT), stop="tool_use"))
    model.will_stream(*claude(claude_text("Paid.")))
    run = requester.ask("Pay")
    server.restart()

    requester.approve(run["approvals"][0])

    assert (answer_to(run, requester), len(ledger.calls)) == ("Paid.", 1)
    _question, turn, results = model.requests[-1]["messages"]
    assert turn["content"] == [
        {"type": "thinking", "thinking": "check ledger", "signature": "c2ln"},
        {"type": "redacted_thinking", "data": "c2VhbGVk"},
        {"type": "tool_use", "id": "toolu_1", "name": "ledger__pay", "input": PAYMENT},
    ]
    assert "cache_control" in str(results)


def test_geminis_signatures_survive_a_wait_and_a_restart(agent, server, requester, model):
    main(**GEMINI, api_base=model.base_url)
    call = gemini_call("ledger__pay", PAYMENT, thoughtSignature="c2lnMQ==")
    model.will_stream(*gemini({"text": "check ledger", "thought": True}, call))
    model.will_stream(*gemini({"text": "Paid."}, {"text": "", "thoughtSignature": "c2lnMg=="}))
    model.will_stream(*gemini({"text": "Welcome."}))
    run = requester.ask("Pay", session="s1")
    server.restart()

    requester.approve(run["approvals"][0])

    assert answer_to(run, requester) == "Paid."
    assert requester.ask("Thanks", session="s1")["output"] == "Welcome."
    turns = [turn["parts"] for turn in model.requests[-1]["contents"] if turn["role"] == "model"]
    assert [parts[-1].get("thoughtSignature") for parts in turns] == ["c2lnMQ==", "c2lnMg=="]
    assert model.bodies[-1].count(b"c2lnMQ==") == 1


def test_the_test_button_works_beside_runs_through_litellm(agent, api, requester, model):
    main(**ANTHROPIC, api_base=model.base_url)
    hello = claude(claude_text("Hello"))
    call = claude(claude_call("get_balance", {"account": "1001"}), stop="tool_use")
    for stream in (hello, hello, call, hello, hello):
        model.will_stream(*stream)

    assert requester.ask("Hi")["output"] == "Hello"
    assert api("integrator", "integrators").post("/models/main/test").json()["passed"]
    assert requester.ask("Hi")["output"] == "Hello"
