"""Streams as providers really send them."""

import asyncio
import threading

import pytest

from agents.llm.client import ask_model
from agents.llm.endpoint import ModelEndpoint
from agents.llm.offers import offer_models_from_environment
from agents.llm.wire import ModelFailure, ModelRequest
from agents.models import LanguageModel
from agents.snapshot import ModelChoice
from config.core.outbound import close_http_sessions
from tests.support.fake_model import DONE, chunk, ending, sse


def ask(model, /, shown=None, **fields):
    row = LanguageModel(
        **{"name": "main", "model": "openai/x", "api_base": model.api_base} | fields
    )
    request = ModelRequest(
        [{"role": "user", "content": "Hi"}], None, ModelChoice(name="main", max_tokens=100)
    )
    shown = [] if shown is None else shown

    async def call():
        try:
            return await ask_model(
                ModelEndpoint.of(row), request, lambda _, text: shown.append(text)
            )
        finally:
            await close_http_sessions()

    return asyncio.run(call())


def piece(arguments, name=None, **fields):
    return chunk(tool_calls=[{**fields, "function": {"name": name, "arguments": arguments}}])


@pytest.mark.parametrize(
    "marks",
    [
        [{"id": "a"}, {}, {"id": "b"}],
        [{"index": 0}, {"index": 0}, {"index": 1}],
        [{"index": 0, "id": "a"}, {"index": 0}, {"index": 0, "id": "b"}],
        [{"index": 0, "id": "a"}, {"index": 0, "id": "a"}, {"index": 1, "id": "a"}],
        [{"index": 0, "id": "a"}, {"index": 0, "id": "a2"}, {"index": 1, "id": "b"}],
        [{}, {}, {}],
    ],
)
def test_calls_are_told_apart_whatever_marks_them(model, marks):
    model.will_stream(
        piece('{"account":', "balance", **marks[0]),
        piece('"1001"}', **marks[1]),
        piece('{"account":"2002"}', "balance", **marks[2]),
        ending("stop"),
    )

    calls = [(call.name, call.arguments) for call in ask(model).calls]

    assert calls == [("balance", '{"account":"1001"}'), ("balance", '{"account":"2002"}')]


def test_chunks_without_choices_or_deltas(model):
    model.will_stream(
        sse({"id": "", "choices": []}), chunk(content="Paid."), sse({"choices": [{}]}), ending()
    )

    answer = ask(model)

    assert (answer.text, answer.usage.prompt_tokens, answer.usage.completion_tokens) == (
        "Paid.",
        11,
        2,
    )


def test_comments_crlf_and_characters_split_over_reads(model):
    event = chunk(content="12元").replace(b"data: ", b"data:").replace(b"\n", b"\r\n")
    cut = event.index("元".encode()) + 1
    threading.Timer(0.1, (later := threading.Event()).set).start()
    model.will_stream(b": waiting\r\n\r\n", event[:cut], later, event[cut:], b": more\n", ending())

    assert ask(model).text == "12元"


def test_done_without_a_finish_reason_ends_an_answer(model):
    model.will_stream(chunk(content="Paid."), DONE)

    assert ask(model).text == "Paid."


def test_a_passing_failure_is_retried_and_a_lasting_one_is_not(model):
    model.will_fail(429, headers={"Retry-After": "0"})
    assert ask(model).text == "You said: Hi"

    model.will_fail(404, "no such model")
    with pytest.raises(ModelFailure, match=r"HTTP 404 \(no such model\)"):
        ask(model)
    assert len(model.requests) == 3


def test_words_that_were_shown_are_never_doubled(model):
    threading.Timer(0.1, (later := threading.Event()).set).start()
    model.will_stream(chunk(content="The total"), later, sse({"error": {"message": "overloaded"}}))

    with pytest.raises(ModelFailure, match="overloaded"):
        ask(model, shown := [])

    assert (shown, len(model.requests)) == (["The total"], 1)


def test_a_silent_model_times_out(model):
    model.will_say(threading.Event())

    with pytest.raises(ModelFailure, match="did not answer in time"):
        ask(model, timeout_seconds=1)


def test_a_key_goes_only_where_its_row_sends_it_and_into_no_error(model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-of-the-environment")
    ask(model)
    assert "authorization" not in model.headers[-1]

    model.will_fail(404, "sk-of-the-environment has no such model")
    with pytest.raises(ModelFailure) as failure:
        ask(model, api_key_env="OPENAI_API_KEY")
    assert model.headers[-1]["authorization"] == "Bearer sk-of-the-environment"
    assert "sk-of" not in str(failure.value)

    with pytest.raises(ModelFailure, match="OTHER_KEY is not set"):
        ask(model, api_key_env="OTHER_KEY")


def test_other_formats_go_through_litellm(model):
    usage = {"input_tokens": 7, "output_tokens": 1}
    start = {"id": "m", "role": "assistant", "model": "claude", "content": [], "usage": usage}
    events = [
        {"type": "message_start", "message": start},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {
            "type": "content_block_delta",
            "index": 0,
            "delta": {"type": "text_delta", "text": "Paid."},
        },
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]
    model.will_stream(*map(sse, events))

    answer = ask(model, model="anthropic/claude-sonnet-5", api_base=model.base_url, api_key="k")

    assert (answer.text, answer.usage.prompt_tokens) == ("Paid.", 7)
    assert model.headers[0][":path"].endswith("/v1/messages")


@pytest.mark.django_db
def test_a_key_in_the_environment_offers_a_model_once(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-of-the-environment")

    [offered] = offer_models_from_environment()

    assert (offered.api_key_env, offered.api_key) == ("ANTHROPIC_API_KEY", "")
    assert offer_models_from_environment() == []
    offered.delete()
    assert offer_models_from_environment() == []
