"""Streams that break off, repeat themselves or count oddly."""

import pytest

from agents.llm.failures import Fault, ModelFailure
from tests.support.asking import ask
from tests.support.fake_model import DONE, call_chunk, chunk, ending, sse

TOO_LONG = "maximum context length exceeded"


def arguments_of(answer):
    return [call.arguments for call in answer.calls]


@pytest.mark.parametrize(
    ("error", "told"),
    [
        (b'event: error\ndata: {"message":"boom"}\n\n', "boom"),
        (b"event:error\r\ndata: boom\r\n\r\n", "boom"),
        (b"event: error\ndata: {}\n\n", "no reason given"),
        (b"event: error\n\n", "no reason given"),
        (sse({"object": "error", "message": "boom", "code": 500}), "boom"),
        (b"data: Internal Server Error\n\n", "malformed"),
    ],
)
def test_an_error_before_the_end_fails_the_answer(model, error, told):
    model.will_stream(call_chunk(0, "pay", {"amount": 4}), error, DONE)

    with pytest.raises(ModelFailure, match=told) as failure:
        ask(model, retries=0)
    assert failure.value.fault is Fault.PASSING


@pytest.mark.parametrize(
    ("error", "fault"),
    [
        (sse({"error": {"code": 400, "message": TOO_LONG}}), Fault.CONTENT),
        (sse({"error": {"code": "too_long", "message": TOO_LONG}}), Fault.CONTENT),
        (sse({"object": "error", "code": 400, "message": "Refused"}), Fault.CONTENT),
        (b"event: error\n" + sse({"error": {"code": "400", "message": "top_p"}}), Fault.SETTINGS),
        (sse({"error": {"code": 401, "message": "Wrong key sk-ab"}}), Fault.OUTAGE),
    ],
)
def test_a_lasting_error_in_a_stream_is_not_retried(model, error, fault):
    model.will_stream(error, DONE)

    with pytest.raises(ModelFailure) as failure:
        ask(model)
    assert (failure.value.fault, len(model.requests)) == (fault, 1)
    assert "sk-ab" not in str(failure.value)


@pytest.mark.parametrize(
    ("index", "ids", "calls"), [(0, "aa", 1), (0, "ab", 2), (1, "aa", 2), (0, [None, None], 2)]
)
def test_only_an_exact_repeat_of_a_call_is_dropped(model, index, ids, calls):
    first = call_chunk(0, "pay", {"amount": 2}, id=ids[0])
    model.will_stream(first, call_chunk(index, "pay", {"amount": 2}, id=ids[1]), ending())

    assert arguments_of(ask(model)) == ['{"amount": 2}'] * calls


@pytest.mark.parametrize(("name", "call_id"), [(None, None), ("pay", "a")])
def test_streamed_arguments_replace_empty_ones(model, name, call_id):
    pieces = [call_chunk(0, name, text, id=call_id) for text in ('{"amount":', "3}")]
    model.will_stream(call_chunk(0, "pay", "{}", id="a"), *pieces, ending())

    assert arguments_of(ask(model)) == ['{"amount":3}']


def test_a_ping_as_data_is_skipped(model):
    model.will_stream(chunk(content="a"), b"data: ping\n\n", chunk(content="b"), ending())

    assert ask(model).text == "ab"


@pytest.mark.parametrize(
    ("given", "count"), [(11.0, 11), (0, 0), (10**20, None), (-1, None), (1.5, None), ("x", None)]
)
def test_an_odd_token_count_fails_no_answer(model, given, count):
    usage = {"prompt_tokens": given, "completion_tokens": given}
    usage["prompt_tokens_details"] = {"cached_tokens": given}
    model.will_stream(chunk("stop", content="Paid."), sse({"usage": usage}), DONE)

    read = ask(model).usage

    counts = [read.prompt_tokens, read.completion_tokens, read.cached_tokens]
    assert [(each, type(each)) for each in counts] == [(count, type(count))] * 3
