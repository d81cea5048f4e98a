"""The direct path to Anthropic and Gemini sends and reads what `litellm.acompletion` does.

It is built on LiteLLM's internals. These tests say whether a new release has moved them.
"""

import asyncio
import json
import re
import threading
from copy import deepcopy
from dataclasses import replace
from decimal import Decimal
from functools import cache

import msgspec
import pytest

from agents.llm.client import ask_model
from agents.llm.endpoint import ModelEndpoint
from agents.llm.failures import Fault, ModelFailure
from agents.llm.native import transport
from agents.llm.wire import ModelRequest, Reminder
from agents.models import LanguageModel
from agents.snapshot import ModelChoice
from config.core.outbound import http_session, run_apart
from tests.support.fake_model import DONE, sse
from tests.support.native_streams import (
    ANTHROPIC,
    GEMINI,
    claude,
    claude_call,
    claude_event,
    claude_redacted,
    claude_text,
    claude_thinking,
    gemini,
    gemini_call,
)

pytestmark = pytest.mark.filterwarnings("ignore:::pydantic", "ignore:::litellm")

EITHER = pytest.mark.parametrize("provider", [ANTHROPIC, GEMINI], ids=["anthropic", "gemini"])
OF_THE_HTTP_CLIENT = {"user-agent", "accept-encoding", "connection", "content-length"}


def tool(name, **properties):
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    return {"type": "function", "function": {"name": name, "description": "", "parameters": schema}}


def said(role, content, **more):
    return {"role": role, "content": content, **more}


def called(call_id, echo=None, **more):
    function = {"name": "pay", "arguments": '{"amount":10.10,"to":"张三"}'}
    call = {"id": call_id, "type": "function", "function": function, **(echo or {})}
    result = said("tool", '{"paid": 10.10}', tool_call_id=call_id)
    return [*HI, said("assistant", None, tool_calls=[call], **more), result]


AMOUNT = {"anyOf": [{"type": "number", "minimum": 0.01}, {"type": "null"}]}
TOOLS = [tool("pay", amount=AMOUNT, way={"enum": ["sepa", "swift"]}), tool("bank.list")]
HI = [said("system", "Be brief."), said("user", "Hi")]
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,iVBORw0KGgo="}}
THOUGHTS = [
    {"type": "thinking", "thinking": "Hm.", "signature": "c2ln", "index": 0},
    {"type": "redacted_thinking", "data": "c2VhbGVk", "index": 1},
]
SIGNED = {"provider_specific_fields": {"thought_signature": "c2ln"}}
THINKING = {"thinking": {"type": "enabled", "budget_tokens": 1024}}
SCHEMA = {"type": "object", "properties": {"total": {"type": "string"}}}

REQUESTS = {
    "a question": {},
    "no instructions": {"messages": [said("system", ""), said("user", "Hi")]},
    "a history": {"messages": [*HI, said("assistant", "{"), Reminder(said("user", "JSON!"))]},
    "an image": {"messages": [HI[0], said("user", [IMAGE, {"type": "text", "text": "Read"}])]},
    "tools": {"tools": TOOLS, "tool_choice": "required", "parallel_tool_calls": False},
    "a result": {"tools": TOOLS, "messages": called("call:1"), "prompt_caching": "never"},
    "a result and no tools": {"messages": called("call_1")},
    "reasoning given back": {
        "tools": TOOLS,
        "extra_body": THINKING,
        "messages": called("call_1", SIGNED, thinking_blocks=THOUGHTS, reasoning_content="Hm."),
    },
    "another's reasoning": {"tools": TOOLS, "extra_body": THINKING, "messages": called("call_1")},
    "an effort": {"extra_body": {"reasoning_effort": "low"}},
    "sampling": {"choice": {"temperature": Decimal("0.2"), "top_p": Decimal("0.9")}},
    "extras": {
        "extra_headers": '{"X-Team": "treasury", "anthropic-beta": "context-1m-2025-08-07,x"}',
        "extra_query": '{"code": "c 1"}',
        "extra_body": {
            "top_k": 3,
            "generationConfig": {"responseJsonSchema": SCHEMA},
            "output_config": {"format": {"type": "json_schema", "schema": SCHEMA}},
        },
    },
    "no key": {"api_key": ""},
    "a subscription's token": {"api_key": "sk-ant-oat01-x"},
}
MODELS = [
    *("anthropic/claude-sonnet-5", "anthropic/claude-haiku-latest", "anthropic/unlisted"),
    *("gemini/gemini-flash-latest", "gemini/gemini-2.5-pro", "gemini/unlisted"),
]


def request_of(messages=HI, tools=None, choice=None):
    tools = tools and msgspec.Raw(msgspec.json.encode(tools))
    return ModelRequest(messages, tools, ModelChoice(name="main", max_tokens=2000, **choice or {}))


def endpoint_of(model, /, **fields):
    row = {"name": "main", "api_base": model.base_url, "api_key": "a-key", "retries": 0, **fields}
    return ModelEndpoint.of(LanguageModel(**row))


def outcome(model, /, messages=HI, tools=None, choice=None, **fields):
    """All that a run takes from an answer or a failure. Gemini's calls get random ids."""
    request, given = request_of(messages, tools, choice), deepcopy(messages)
    try:
        answer = run_apart(ask_model(endpoint_of(model, **fields), request, lambda *_words: None))
    except ModelFailure as failure:
        return failure.fault
    assert messages == given
    usage = answer.usage
    return {
        "words": (answer.reasoning, answer.text, answer.wants_reasoning_back, answer.echo),
        "calls": [(c.provider_id[:5], c.name, c.arguments, c.echo) for c in answer.calls],
        "end": answer.finish_reason,
        "tokens": (usage.prompt_tokens, usage.completion_tokens),
        "cached": (usage.cached_tokens, usage.cache_write_tokens),
    }


@pytest.fixture
def both_ways(model, monkeypatch):
    """Asks directly, and as with an untested LiteLLM. Checks that the two agree, and gives one."""

    def one_way(replies, asked):
        sent_before = len(model.requests)
        for reply in replies:
            model.will_fail(400, reply) if isinstance(reply, str) else model.will_stream(*reply)
        result = outcome(model, **asked)
        headers = model.headers[sent_before:]
        assert len(headers) == len(replies)
        clients = {each["user-agent"].partition("/")[0] for each in headers}
        headers = [{k: each[k] for k in each.keys() - OF_THE_HTTP_CLIENT} for each in headers]
        return clients, (headers, model.requests[sent_before:], result)

    untested = cache(transport.load_exchanges.__wrapped__)

    def compare(*replies, **asked):
        clients, direct = one_way(replies, asked)
        assert clients == {"Countersign"}
        with monkeypatch.context() as patch:
            patch.setattr(transport, "TESTED_LITELLM", "0.")
            patch.setattr(transport, "load_exchanges", untested)
            clients, through_litellm = one_way(replies, asked)
        assert clients == {"litellm"}
        assert direct == through_litellm
        return direct[-1]

    return compare


def hello(name):
    is_claude = name.startswith("anthropic")
    return claude(claude_text("Hello")) if is_claude else gemini({"text": "Hello"})


@pytest.mark.parametrize("name", MODELS)
def test_the_same_is_sent(both_ways, name, subtests):
    for case, asked in REQUESTS.items():
        with subtests.test(case):
            assert both_ways(hello(name), model=name, **asked)["words"][1] == "Hello"


@EITHER
def test_the_environments_address_and_key_hold(both_ways, model, monkeypatch, provider):
    prefix = provider["model"].partition("/")[0].upper()
    monkeypatch.setenv(f"{prefix}_API_BASE", f"{model.base_url}/gateway")
    monkeypatch.setenv(f"{prefix}_API_KEY", "of-the-environment")
    name = provider["model"]

    both_ways(hello(name), model=name, api_base="", api_key="")
    both_ways(hello(name), model=name, api_key="")

    sent = [str(headers) for headers in model.headers[::2]]
    assert [("/gateway/" in s, "of-the-environment" in s) for s in sent] == [(1, 1), (0, 0)]


@pytest.mark.parametrize(
    ("provider", "address"),
    [
        (ANTHROPIC, r"https://api\.anthropic\.com/v1/messages"),
        (GEMINI, r"https://generativelanguage\.googleapis\.com/\w+/models/.+Content\?alt=sse"),
    ],
)
def test_the_providers_own_address_is_the_default_and_needs_a_key(model, provider, address):
    endpoint = endpoint_of(model, **provider, api_base="")
    exchange = transport.load_exchanges()[endpoint.provider](endpoint)

    run_apart(exchange.prepare(request_of()))  # Nothing is sent.

    assert re.fullmatch(address, exchange.url)
    assert not run_apart(transport.reaches(replace(endpoint, api_key="")))


def counted(*parts, made, **candidate):
    usage = {"promptTokenCount": 9, "candidatesTokenCount": made, "totalTokenCount": 9 + made}
    content = {"content": {"role": "model", "parts": parts}} if parts else {}
    return sse({"candidates": [content | candidate], "usageMetadata": usage})


WORDS = [counted({"text": word}, made=made) for made, word in enumerate(["12", "元", " paid"], 1)]
NO_ARGUMENTS = ({"type": "tool_use", "id": "toolu_2", "name": "bank_list", "input": {}},)
CLAUDE_STREAMS = {
    "thinking around text and calls": claude(
        claude_thinking("Hm", ".", signature="c2ln"),
        claude_redacted("c2VhbGVk"),
        (*claude_text("12"), {"type": "text_delta", "text": "元"}),
        claude_thinking("And so", signature="bW9yZQ"),
        claude_text(" paid"),
        claude_call("pay", '{"amount": 12345678901234567.10}'),
        claude_call("bank_list", "", "toolu_2"),
        stop="tool_use",
    ),
    "a call without pieces": claude(NO_ARGUMENTS, stop="tool_use"),
    "an unknown event": [claude_event("news"), *claude(claude_text("Hi"))],
    **{
        reason: claude(claude_text("The"), stop=reason)
        for reason in ("max_tokens", "refusal", "pause_turn", "model_context_window_exceeded", "x")
    },
    "nothing said": claude(),
    "cut": claude(claude_text("The"), stop=None),
    "cut by a gateway": [*claude(claude_text("The"), stop=None), DONE],
    "cut in an event": [*claude(claude_text("The"), stop=None), b'data: {"type": "mess'],
    "an error": [*claude(stop=None), claude_event("error", error={"message": "Overloaded"})],
    "a malformed event": [*claude(stop=None), claude_event("content_block_delta")],
}
GEMINI_STREAMS = {
    "thinking, text and calls": gemini(
        {"text": "Hm", "thought": True},
        {"text": ".", "thought": True},
        {"text": "12"},
        {"text": "元", "thoughtSignature": "dGV4dA"},
        {"text": " paid"},
        gemini_call("pay", {"amount": 10.1, "count": 10**20}, thoughtSignature="c2ln"),
        gemini_call("bank.list", {}),
    ),
    "counts in every event": [*WORDS, counted(made=4, finishReason="STOP")],
    "counts after the end": [
        *gemini({"text": "Hi"}, counted=False),
        sse({"usageMetadata": {"promptTokenCount": 9, "thoughtsTokenCount": 4}}),
    ],
    "counts not to the end": [
        *gemini({"text": "Hm", "thought": True}, stop=None),
        *WORDS,
        *gemini(*[{"text": "."}] * 3, counted=False),
    ],
    "no counts": gemini({"text": "Hi"}, counted=False),
    **{
        reason: [*WORDS, counted({"text": "."}, made=4, finishReason=reason)]
        for reason in ("MAX_TOKENS", "SAFETY", "MALFORMED_FUNCTION_CALL", "OTHER", "X")
    },
    "a blocked prompt": [sse({"promptFeedback": {"blockReason": "SAFETY"}})],
    "cut": WORDS,
    "cut by a gateway": [*WORDS, DONE],
    "an error": [sse({"error": {"code": 503, "message": "Overloaded"}})],
}


@pytest.mark.parametrize(
    ("provider", "streams"), [(ANTHROPIC, CLAUDE_STREAMS), (GEMINI, GEMINI_STREAMS)]
)
def test_the_same_is_read(both_ways, provider, streams, subtests):
    for case, stream in streams.items():
        with subtests.test(case):
            result = both_ways([b"".join(stream)], tools=TOOLS, **provider)
            is_broken = case.startswith(("cut", "an error", "a malformed"))
            assert result is Fault.PASSING if is_broken else result["end"]


@pytest.mark.parametrize(
    ("provider", "refusal"),
    [
        (ANTHROPIC, "messages.1.content.0.tool_use.id: String should match pattern '^[a-z]+$'"),
        (GEMINI, "Corrupted thought signature."),
    ],
)
def test_the_same_refusals_are_got_round_once(both_ways, provider, refusal):
    asked = {"messages": called("call:1", SIGNED), "tools": TOOLS, **provider}

    assert both_ways(refusal, hello(provider["model"]), **asked)["words"][1] == "Hello"
    assert both_ways(refusal, refusal, **asked) is Fault.CONTENT


def test_a_long_answer_of_gemini_goes_on(both_ways):
    first = [*WORDS, counted(made=3, finishReason="CONTINUATION", continuationToken="next")]
    second = [counted({"text": " in full"}, made=2, finishReason="STOP")]

    assert both_ways(first, second, **GEMINI)["words"][1] == "12元 paid in full"
    for nothing in ("no such token", [b""]):
        assert both_ways(first, nothing, **GEMINI)["end"] == "length"


def test_geminis_arguments_keep_digits_that_no_float_has(model):
    [event] = gemini(gemini_call("pay", {"amount": "A", "rates": ["B", 0.5], "note": "1.10"}))
    model.will_stream(event.replace(b'"A"', b"12345678901234567.10").replace(b'"B"', b"1e-330"))

    [(_, _, arguments, _)] = outcome(model, **GEMINI)["calls"]

    assert json.loads(arguments, parse_float=Decimal) == {
        "amount": Decimal("12345678901234567.10"),
        "rates": [Decimal("1e-330"), Decimal("0.5")],
        "note": "1.10",
    }


@EITHER
def test_a_key_follows_no_redirect_and_is_in_no_address_or_error(model, provider, caplog):
    caplog.set_level("DEBUG")
    model.will_fail(307, f"not {provider['api_key']}", headers={"Location": model.api_base})

    with pytest.raises(ModelFailure, match="HTTP 307") as failure:
        run_apart(ask_model(endpoint_of(model, **provider), request_of(), print))

    [headers] = model.headers
    assert provider["api_key"] in headers.values()
    assert provider["api_key"] not in f"{failure.value} {headers[':path']} {caplog.text}"


@EITHER
def test_a_whole_answer_outlasts_a_lost_connection(model, provider):
    heard, crash = threading.Event(), object()
    model.will_stream(b"".join(hello(provider["model"])), heard, crash)

    asking = ask_model(endpoint_of(model, **provider), request_of(), lambda *_words: heard.set())

    assert run_apart(asking).text == "Hello"


@EITHER
def test_a_cancelled_answer_lets_its_connection_go_and_has_no_counts(model, provider):
    begun = claude(claude_text("The"), stop=None) if provider is ANTHROPIC else WORDS
    model.will_stream(*begun, threading.Event())
    used = []

    async def cancel_at_first_words():
        asking = asyncio.create_task(
            ask_model(
                endpoint_of(model, **provider),
                request_of(),
                lambda *_words: asking.cancel(),
                on_use=lambda _endpoint, _request, answer: used.append(answer.usage),
            )
        )
        await asyncio.wait([asking])
        return asking.cancelled(), len(http_session().connector._acquired)

    assert run_apart(cancel_at_first_words()) == (True, 0)
    assert [usage.completion_tokens for usage in used] == [None]
