"""Opt-in: an answer from a real OpenAI-compatible server. CONTRIBUTING.md says how to run it."""

import os

import pytest

from sessions.models import TraceStep
from tests.support.api import events_of, text_of
from tests.support.builders import add_model, draft_agent, publish

MODEL_URL = os.environ.get("TEST_MODEL_URL")

pytestmark = pytest.mark.skipif(
    not MODEL_URL, reason="opt-in: set TEST_MODEL_URL to an OpenAI-compatible server"
)


def test_a_real_model_streams_an_answer_that_is_stored_with_its_usage(requester):
    model = add_model(
        MODEL_URL,
        model=f"openai/{os.environ.get('TEST_MODEL_NAME', 'default')}",
        api_key=os.environ.get("TEST_MODEL_KEY", ""),
    )
    publish(draft_agent(model, slug="helper", prompt="You are a helpful assistant. Be brief."))
    question = "In two sentences, what is an invoice?"

    events = list(events_of(requester.agui(question, agent="helper", thread="t1")))

    assert events[-1].get("outcome") == {"type": "success"}, events[-1]
    deltas = [event for event in events if event["type"] == "TEXT_MESSAGE_CONTENT"]
    answer, step = text_of(events), TraceStep.objects.get()
    print(f"{len(deltas)} deltas, {step.input_tokens} + {step.output_tokens} tokens: {answer}")
    assert len(deltas) >= 3
    assert "invoice" in answer.lower()
    assert requester.messages("t1", agent="helper") == [("user", question), ("assistant", answer)]
    assert step.succeeded
    assert step.input_tokens >= len(question.split())
    assert step.output_tokens >= len(deltas)
