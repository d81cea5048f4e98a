"""Anthropic's and Gemini's own formats, and providers that go through LiteLLM."""

import threading
from unittest.mock import Mock

import pytest

from agents.llm.failures import Fault, ModelFailure
from tests.support.asking import TOOLS, ask
from tests.support.fake_model import chunk, sse
from tests.support.native_streams import (
    ANTHROPIC,
    GEMINI,
    claude,
    claude_call,
    claude_event,
    claude_text,
    claude_thinking,
    gemini,
    gemini_call,
)

EITHER = pytest.mark.parametrize("provider", [ANTHROPIC, GEMINI], ids=["anthropic", "gemini"])


def ask_as(provider, model, **fields):
    return ask(model, **{**provider, "api_base": model.base_url, "retries": 0, **fields})


def hello(provider):
    return claude(claude_text("Hello")) if provider is ANTHROPIC else gemini({"text": "Hello"})


@pytest.mark.parametrize(
    ("provider", "stream"),
    [
        (
            ANTHROPIC,
            claude(
                claude_thinking("Hm", ".", signature="c2ln"),
                claude_text("Paying."),
                claude_call("pay", {"amount": 1}),
                claude_call("pay", {"amount": 2}, "toolu_2"),
                stop="tool_use",
            ),
        ),
        (
            GEMINI,
            gemini(
                {"text": "Hm.", "thought": True},
                {"text": "Paying."},
                gemini_call("pay", {"amount": 1}),
                gemini_call("pay", {"amount": 2}),
            ),
        ),
    ],
)
def test_thinking_text_calls_and_usage(model, provider, stream):
    model.will_stream(*stream)

    answer = ask_as(provider, model, tools=TOOLS)

    assert (answer.reasoning, answer.text, answer.finish_reason) == ("Hm.", "Paying.", "tool_calls")
    assert [call.arguments for call in answer.calls] == ['{"amount": 1}', '{"amount": 2}']
    usage = answer.usage
    assert (usage.prompt_tokens, usage.cached_tokens, usage.completion_tokens) == (127, 100, 5)


@pytest.mark.parametrize(
    ("provider", "stream"),
    [
        (ANTHROPIC, claude(claude_text("The total is 1,2"), stop=None)),
        (ANTHROPIC, claude(claude_call("pay", '{"amount": 1'), stop=None)[:-1]),
        (ANTHROPIC, claude(claude_call("pay", {"amount": 1}), stop=None)),
        (ANTHROPIC, claude(stop=None)),
        (GEMINI, gemini({"text": "The total is 1,2"}, stop=None)),
        (GEMINI, gemini(gemini_call("pay", {"amount": 1}), stop=None)),
        ({"model": "mistral/x", "api_key": "k"}, [chunk(content="The total is 1,2")]),
    ],
)
def test_a_stream_that_ends_early_is_no_answer(model, provider, stream):
    model.will_stream(*stream)

    with pytest.raises(ModelFailure) as failure:
        ask_as(provider, model, tools=TOOLS)
    assert failure.value.fault is Fault.PASSING


@pytest.mark.parametrize(
    ("provider", "stream"),
    [
        (ANTHROPIC, claude(claude_call("pay", '{"amount": 1'), stop="max_tokens")),
        (GEMINI, gemini({"text": "The total"}, stop="MAX_TOKENS")),
        (GEMINI, gemini(gemini_call("pay", {"amount": 1}), {"text": ""}, stop="MAX_TOKENS")),
    ],
)
def test_the_token_limit_is_reported(model, provider, stream):
    model.will_stream(*stream)

    assert ask_as(provider, model, tools=TOOLS).finish_reason == "length"


def test_an_estimate_is_not_recorded_as_usage(model):
    model.will_stream(*gemini({"text": "Hello"}, counted=False))

    usage = ask_as(GEMINI, model).usage

    assert (usage.prompt_tokens, usage.completion_tokens) == (None, None)


@EITHER
def test_an_error_in_mid_stream_is_not_retried_after_words(model, provider):
    error = {"code": 503, "status": "UNAVAILABLE", "message": "Overloaded"}
    seen, shown = threading.Event(), Mock()
    shown.append.side_effect = lambda _text: seen.set()
    if provider is ANTHROPIC:
        stream = [*claude(claude_text("The"), stop=None), seen, claude_event("error", error=error)]
    else:
        stream = [*gemini({"text": "The"}, stop=None), seen, sse({"error": error})]
    model.will_stream(*stream)

    with pytest.raises(ModelFailure, match=r"broke off.*Overloaded"):
        ask_as(provider, model, shown=shown, retries=2)
    shown.append.assert_called_once_with("The")
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    "provider", [ANTHROPIC, GEMINI, *({"model": f"{name}/x"} for name in ("azure", "groq"))]
)
@pytest.mark.parametrize(
    ("status", "told", "fault"),
    [
        (429, r"HTTP 429 \(prompt is too long\), and asks to wait 7", Fault.PASSING),
        (400, r"HTTP 400 \(prompt is too long\)", Fault.CONTENT),
        (401, "refused the API key", Fault.OUTAGE),
    ],
)
def test_a_refusal_is_reported_as_given_and_litellm_does_not_retry(
    model, provider, status, told, fault
):
    model.will_fail(status, "prompt is too long", headers={"Retry-After": "7"})

    with pytest.raises(ModelFailure, match=told) as failure:
        ask_as(provider, model)
    assert (failure.value.fault, len(model.requests)) == (fault, 1)


def test_litellms_own_error_is_no_answer_of_the_provider(model):
    with pytest.raises(ModelFailure, match="LiteLLM could not make the request") as failure:
        ask(model, model="opnai/x")

    assert (failure.value.fault, model.requests) == (Fault.SETTINGS, [])


@EITHER
def test_a_refused_connection_and_a_web_page_are_told_so(model, provider):
    model.will_answer("<!doctype html>\n<p>Sign in</p>", "text/html")
    with pytest.raises(ModelFailure, match="a web page"):
        ask_as(provider, model)

    model.will_say("In OpenAI's format")
    with pytest.raises(ModelFailure, match="not with this provider's stream"):
        ask_as(provider, model)

    model.stop()
    with pytest.raises(ModelFailure, match="connection refused"):
        ask_as(provider, model)
    model.start()


def test_pings_are_no_tokens(model):
    model.will_stream(*claude(stop=None), *[claude_event("ping"), 0.1] * 300)

    with pytest.raises(ModelFailure, match="did not answer in time"):
        ask_as(ANTHROPIC, model, timeout_seconds=1)


@EITHER
def test_extras_reach_the_provider(model, provider):
    model.will_stream(*hello(provider))
    extras = {"extra_headers": '{"X-Team": "treasury"}', "extra_query": '{"code": "c1"}'}

    assert ask_as(provider, model, extra_body={"ours": {"a": 1}}, **extras).text == "Hello"

    assert model.headers[0]["x-team"] == "treasury"
    assert "code=c1" in model.headers[0][":path"]
    assert model.requests[0]["ours"] == {"a": 1}


def test_azure_takes_its_version_from_the_query(model):
    ask_as({"model": "azure/x"}, model, extra_query='{"api-version": "2024-10-21"}')

    assert model.headers[0][":path"].endswith("?api-version=2024-10-21")


def test_claude_gets_marks_for_its_cache_and_the_options_for_tools(model):
    for caching in ("auto", "never"):
        model.will_stream(*hello(ANTHROPIC))
        options = {"tool_choice": "required", "parallel_tool_calls": False}
        ask_as(ANTHROPIC, model, tools=TOOLS, prompt_caching=caching, **options)

    assert [body.count(b"cache_control") for body in model.bodies] == [2, 0]
    assert model.requests[0]["tool_choice"] == {"type": "any", "disable_parallel_tool_use": True}
