import json
import random
import uuid

import pytest

from agents.llm.wire import ModelRequest
from sessions.middleware.masked_model import masked_request
from sessions.middleware.masking import Masker, UnmaskedStream
from sessions.middleware.numbers import narrowed
from sessions.models import Block, Run, Session
from sessions.playground.requests import request_after
from tests.compaction.test_inline import TOO_LONG
from tests.files.steps import upload
from tests.long_work.test_subagents import hand
from tests.support import builders
from tests.support.api import events_of, text_of
from tests.support.fake_model import chunk, ending

KINDS = ["card", "bank_account", "id_number"]
CARD, SHORT = "4111 1111 1111 1111", "40512377"
WIDE_CARD = "".join(chr(ord(digit) + 0xFEE0) for digit in "5555555555554444")
NUMBERS = [CARD, WIDE_CARD, SHORT, "DE89370400440532013000", "110912345610801", "536-90-4399"]
PLANTED = f"account {SHORT}; " + "; ".join(NUMBERS)
FILLERS = [" ", ", ", "[", "] ", " M", " MASKED-", " MASKED ", "\n", "付款", " 1,200.50 ", " - "]


@pytest.fixture
def masking(agent):
    agent.subagents.create(
        name="payer", description="Looks", prompt="Look.", tools=["ledger.balance"]
    )
    builders.publish(
        builders.change(agent, masking=KINDS, memory={"enabled": True, "collect": "when_asked"})
    )


def assert_hidden(model):
    sent = narrowed(json.dumps(model.requests, ensure_ascii=False))
    assert model.requests
    assert [number for number in NUMBERS if narrowed(number) in sent] == []


def placeholders(session):
    masker = Masker(KINDS, session)
    masker.learn(PLANTED)
    return masker, {number: masker.mask(number) for number in NUMBERS}


def an_answer(chance, tokens):
    """As the model writes it, at times without the brackets, and as the user is to see it."""
    written = real = ""
    for number in chance.choices(NUMBERS, k=4):
        filler, token = chance.choice(FILLERS), tokens[number]
        written += filler + (token if chance.random() < 0.7 else token.strip("[]")) + "."
        real += filler + number + "."
    return written + " M", real + " M"


@pytest.mark.parametrize("seed", range(30))
def test_a_stream_that_is_cut_anywhere_reads_the_same(seed):
    masker, tokens = placeholders("s")
    written, real = an_answer(random.Random(seed), tokens)

    for pieces in [written, *([written[:at], written[at:]] for at in range(len(written)))]:
        stream = UnmaskedStream(masker)
        assert "".join(map(stream.add, pieces)) + stream.finish() == real


def test_the_user_sees_what_is_stored_and_the_model_no_number(masking, requester, model):
    requester.agui(PLANTED)
    tokens, chance = placeholders(Session.objects.get().pk)[1], random.Random(1)
    for size in (1, 3, 7, 20):
        thought, real_thought = an_answer(chance, tokens)
        written, real = an_answer(chance, tokens)
        parts = [
            chunk(**{key: text[at : at + size]})
            for key, text in (("reasoning_content", thought), ("content", written))
            for at in range(0, len(text), size)
        ]
        model.will_stream(*parts, ending())

        events = list(events_of(requester.agui("Again")))

        stored = Block.objects.latest("pk")
        assert text_of(events) == stored.text == real
        shown = [e["delta"] for e in events if e["type"] == "REASONING_MESSAGE_CONTENT"]
        assert "".join(shown) == stored.data["reasoning"] == real_thought
    assert_hidden(model)


@pytest.mark.parametrize(
    "text",
    [
        "1234567890123.45 and 1,234,567,890,123 and amount 123456789012345",
        "2026-03-01, 20260301, 20260301120000, 2023 2024 2025 2026",
        "INV-2026-000123, invoice number 123456789012, 发票号码 123456789012345",
        "call_4f2a111111111111b and 41111111-1111-4111-8111-411111111117",
    ],
)
def test_amounts_dates_and_references_are_left_alone(text):
    assert Masker(KINDS, "s").mask(text) == text


def test_the_ids_of_calls_are_left_alone():
    chance = random.Random(0)
    digits = ("".join(chance.choices("0123456789a", k=32)) for _ in range(1000))
    text = " ".join(str(uuid.UUID(each)) for each in digits)

    assert Masker(KINDS, "s").mask(text) == text


def test_a_label_in_a_later_message_masks_an_earlier_one():
    texts = [f"Usually {SHORT}", f"My account is {SHORT}"]
    request = ModelRequest([{"role": "user", "content": text} for text in texts], None, None)

    assert SHORT not in str(masked_request(Masker(KINDS, "s"), request).messages)


def test_sql_and_structured_output_get_the_real_numbers(masking, requester, model):
    table = upload(requester, "cards.csv", f"card,owed\n{CARD},12.75\nnone,3\n".encode())
    sql = json.dumps({"sql": f"SELECT card, owed * 2 FROM cards WHERE card = '{CARD}'"})
    output = requester.ask(f"call query_tables {sql}", files=[table], session="s")["output"]
    assert (CARD in output, "25.5" in output) == (True, True)

    token = placeholders(Session.objects.get().pk)[1][CARD]
    model.will_say(f'{{"text": "{token}", "number": {token}}}')
    types = {"text": {"type": "string"}, "number": {"type": "integer"}}
    requester.ask("As JSON", session="s", output_schema={"type": "object", "properties": types})

    stored = json.loads(Block.objects.latest("pk").text)
    assert stored == {"text": CARD, "number": 4111111111111111}
    assert_hidden(model)


def test_memory_is_masked_and_its_short_number_stays_so_in_a_subagent(masking, requester, model):
    model.will_call(("remember", {"field": "habits", "quote": f"I pay from account {SHORT}"}))
    requester.ask(f"Remember that I pay from account {SHORT}")
    requester.ask("Hello", session="s")
    assert "pay from account [MASKED-" in model.requests[-1]["messages"][0]["content"]
    token = placeholders(Session.objects.get(key="s").pk)[1][SHORT]
    model.will_call(("agent_payer", {"task": f"Look at {token}"}))

    run = requester.finished(requester.ask("The usual", session="s"))

    assert run["output"] == f"The tool said: You said: Look at {SHORT}"
    assert_hidden(model)


def test_a_short_number_that_a_subagent_found_stays_masked_above(masking, requester, model, ledger):
    model.will_call(("agent_payer", {"task": "Find it"}))
    model.will_call(("ledger__balance", {"account": SHORT}))
    model.will_say(f"It is {SHORT}.")

    assert SHORT in requester.finished(requester.ask("Find"))["output"]
    assert_hidden(model)


def test_a_short_number_stays_masked_once_its_label_is_summarised(masking, requester, model):
    model.will_say("Noted.")
    requester.ask(f"Use the account {SHORT}", session="s")
    model.will_fail(400, TOO_LONG)
    model.will_say("A summary without it.")

    run = requester.ask(f"Is {SHORT} open?", session="s")

    assert Block.objects.filter(kind="summary").exists()
    assert run["output"] == f"You said: Is {SHORT} open?"
    assert_hidden(model)


def test_the_playground_rebuilds_the_masked_requests(masking, requester, model):
    requester.finished(requester.ask(f"{PLANTED}\n{hand(f'Look at {SHORT}')}"))

    for run, sent in zip(Run.objects.order_by("started_at"), model.requests, strict=False):
        shown = request_after(run, run.blocks.earliest("pk").pk)
        assert (shown.messages, shown.tools) == (sent["messages"], sent["tools"])
    assert_hidden(model)
