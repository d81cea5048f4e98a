"""Streams as OpenAI-format providers really send them."""

import asyncio
import threading
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from agents.llm.event_stream import EventReader, decode_chunk
from agents.llm.failures import Fault, ModelFailure, seconds_until
from agents.llm.offers import offer_models_from_environment
from tests.support.asking import TOOLS, ask
from tests.support.fake_model import DONE, chunk, ending, sse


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
        [{"index": 0}, {"index": 0}, {"index": 0}],
        [{"id": "a"}, {"id": "a"}, {"id": "a"}],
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


@pytest.mark.django_db
def test_a_key_in_the_environment_offers_a_model_once(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-of-the-environment")

    [offered] = offer_models_from_environment()

    assert (offered.api_key_env, offered.api_key) == ("ANTHROPIC_API_KEY", "")
    assert offer_models_from_environment() == []
    offered.delete()
    assert offer_models_from_environment() == []


def test_a_name_in_every_piece_and_arguments_as_an_object(model):
    model.will_stream(
        piece('{"to":', "pay", index=0),
        piece('{"bank":1}}', "pay", index=0),
        b'data: {"choices":[{"delta":{"tool_calls":[{"index":1,"function":'
        b'{"name":"pay","arguments":{"amount":12345678901234567.10}}}]}}]}\n\n',
        ending("tool_calls"),
    )

    arguments = [call.arguments for call in ask(model).calls]

    assert arguments == ['{"to":{"bank":1}}', '{"amount":12345678901234567.10}']


def test_content_in_parts_keeps_reasoning_apart(model):
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}
    model.will_stream(chunk(content=[thought, {"type": "text", "text": "Paid."}]), ending())

    answer = ask(model)

    assert (answer.reasoning, answer.text) == ("Hm.", "Paid.")


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize("read_size", [1, 7, 1000])
def test_a_stream_reads_the_same_however_it_is_framed(line_end, read_size):
    two_lines = b'event: x\ndata: {"choices":\ndata: [{"delta":{"content":"!"}}]}\n\n'
    body = b"\xef\xbb\xbf" + chunk(content="12\u2028元") + b": wait\n\ndata:\n\n" + two_lines
    body, reader = body.replace(b"\n", line_end), EventReader(decode_chunk)

    reads = [reader.read(body[at : at + read_size]) for at in range(0, len(body), read_size)]

    chunks = [each for read in (*reads, reader.end()) for each in read]
    assert [each.choices[0].delta.content for each in chunks] == ["12\u2028元", "!"]


@pytest.mark.parametrize("arguments", ["", '{"amount": 1'])
@pytest.mark.parametrize("end", [DONE, b"", b'data: {"choi'])
def test_a_cut_off_call_is_never_part_of_an_answer(model, arguments, end):
    model.will_stream(piece(arguments, "pay", index=0), end)

    with pytest.raises(ModelFailure, match="cut off"):
        ask(model, retries=0)


def test_a_retry_starts_afresh(model):
    model.will_stream(piece('{"amount": 1', "pay", index=0))
    model.will_call(("pay", '{"amount": 100}'))

    assert [call.arguments for call in ask(model).calls] == ['{"amount": 100}']


def test_a_connection_left_open_after_the_end_is_not_waited_for(model):
    model.will_stream(chunk(content="Paid."), ending(), threading.Event())

    assert ask(model).text == "Paid."


KEEP_ALIVES = [b": ping\n\n", sse({"choices": []}), chunk(role="assistant", content=""), 0.1] * 300


@pytest.mark.parametrize(
    ("parts", "limit", "told"),
    [
        (KEEP_ALIVES, "timeout_seconds", "did not answer in time"),
        ([chunk(content="The"), *KEEP_ALIVES], "stall_seconds", "stalled for 1 seconds"),
        ([chunk(content="and "), 0.1] * 300, "total_seconds", "did not finish its answer in 1"),
    ],
)
def test_each_time_out_has_its_own_limit_and_keep_alives_are_no_tokens(model, parts, limit, told):
    model.will_stream(*parts, ending())

    with pytest.raises(ModelFailure, match=told):
        ask(model, **{limit: 1})
    assert len(model.requests) == 1


def test_retries_are_counted_per_model(model):
    model.will_fail(503, times=3)

    with pytest.raises(ModelFailure, match="HTTP 503"):
        ask(model, retries=1)
    assert len(model.requests) == 2


def test_retry_after_is_honoured_or_ends_the_retries(model, monkeypatch):
    monkeypatch.setattr("agents.llm.client.asyncio", recorder := _SleepRecorder())
    model.will_fail(429, headers={"Retry-After": "17"})
    model.will_fail(429, headers={"Retry-After": "3600"})

    with pytest.raises(ModelFailure, match="asks to wait 3600 seconds"):
        ask(model, retries=5)
    assert (recorder.waits, len(model.requests)) == ([17], 2)


class _SleepRecorder:
    def __init__(self):
        self.waits = []

    def __getattr__(self, name):
        return getattr(asyncio, name)

    async def sleep(self, seconds):
        self.waits.append(seconds)


def test_retry_after_may_be_a_date():
    tomorrow = format_datetime(datetime.now(UTC) + timedelta(days=1), usegmt=True)

    assert round(seconds_until(tomorrow) / 3600) == 24
    assert seconds_until("Wed, 21 Oct 2015 07:28:00 GMT") == 0
    assert [seconds_until(text) for text in ("1.5", "soon", "-1", "²")] == [1.5, None, None, None]


@pytest.mark.parametrize(
    ("body", "media_type", "told"),
    [
        ("<!doctype html>\n<p>Sign in</p>", "text/html", "a web page"),
        ('{"choices": [{"message": {"content": "Hi"}}]}', "application/json", "plain JSON"),
        ('{"error": {"message": "No such route"}}', "application/json", "No such route"),
        ("Ollama is running", "text/plain", "something else than a model's stream"),
    ],
)
def test_an_address_that_is_no_stream_is_told_so(model, body, media_type, told):
    model.will_answer(body, media_type)

    with pytest.raises(ModelFailure, match=told):
        ask(model)
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    ("message", "fault"),
    [
        ("Unsupported value: 'temperature' does not support 0.2", Fault.SETTINGS),
        ("Unrecognized request argument supplied: foo", Fault.SETTINGS),
        ("Range of max_tokens should be [1, 2000]", Fault.SETTINGS),
        ("'max_tokens' is too large: 8192. The maximum context length is 4096", Fault.SETTINGS),
        ("Invalid schema for function 'pay': tools[0].parameters", Fault.SETTINGS),
        ("Your credit balance is too low", Fault.SETTINGS),
        ("API key not valid. Please pass a valid API key.", Fault.SETTINGS),
        ("Model Not Exist", Fault.SETTINGS),
        ("input length and `max_tokens` exceed context limit", Fault.CONTENT),
        ("prompt is too long: 210000 tokens", Fault.CONTENT),
        ("Input data may contain inappropriate content.", Fault.CONTENT),
    ],
)
def test_a_400_is_about_the_content_unless_it_plainly_is_not(message, fault):
    body = sse({"error": {"message": message}})[5:]

    assert ModelFailure.from_response(400, body, None).fault is fault


def test_extras_reach_the_provider_and_their_secrets_no_error(model):
    model.will_fail(404, "no route for header-secret and query%20secret")
    extras = {
        "extra_headers": '{"X-Key": "Token header-secret", "AUTHORIZATION": "Basic b3Vycw=="}',
        "extra_query": '{"code": "query secret"}',
        "extra_body": {"enable_thinking": False, "stream_options": None},
    }

    with pytest.raises(ModelFailure) as failure:
        ask(model, api_key="replaced", **extras)

    headers, body = model.headers[0], model.requests[0]
    assert (headers["x-key"], headers["authorization"]) == ("Token header-secret", "Basic b3Vycw==")
    assert headers[":path"].endswith("/v1/chat/completions?code=query+secret")
    assert (body["enable_thinking"], "stream_options" in body) == (False, False)
    assert "secret" not in str(failure.value)


def test_options_for_tools_go_only_with_tools(model):
    for tools in (TOOLS, None):
        ask(model, tools=tools, tool_choice="required", parallel_tool_calls=False)

    sent = [(body.get("tool_choice"), body.get("parallel_tool_calls")) for body in model.requests]
    assert sent == [("required", False), (None, None)]


@pytest.mark.parametrize("provider", ["dashscope", "deepseek", "hosted_vllm", "vllm", "ollama"])
def test_compatible_providers_take_the_fast_transport(model, provider):
    address = model.base_url if provider == "ollama" else model.api_base

    assert ask(model, model=f"{provider}/x", api_base=address).text == "You said: Hi"
    assert model.headers[0]["user-agent"] == "Countersign"
    assert model.headers[0][":path"] == f"{model.api_base}/chat/completions"


def test_reasoning_details_are_put_together(model):
    text = {"type": "reasoning.text", "index": 0}
    sealed = {"type": "reasoning.encrypted", "index": 0, "data": "c2VhbGVk"}
    pieces = [
        {**text, "text": "check "},
        {**text, "text": "it"},
        {**text, "signature": "s"},
        sealed,
    ]
    model.will_stream(*(chunk(reasoning_details=[each]) for each in pieces), ending())

    whole = {**text, "text": "check it", "signature": "s"}
    assert ask(model).echo == {"reasoning_details": [whole, sealed]}
