"""Compaction inside a run. The agent has compaction off, which does not stop it."""

from agents.examples.stand_in import ChatRequest, next_step
from agents.llm.summaries import summary_messages
from sessions.middleware.masking import PLACEHOLDER, Masker
from sessions.models import Block, CompactTask, Session
from tests.compaction.steps import (
    TOO_LONG,
    chat,
    last_sent,
    set_window,
    summaries,
    summary_requests,
)
from tests.files.steps import upload
from tests.support import builders

BALANCE = ("ledger__balance", {"account": "1"})


def test_a_history_larger_than_the_window_is_summarised_in_pieces(agent, requester, model):
    model.will_say("Noted.")
    chat(requester, "".join(f"Invoice {number} is open.\n" for number in range(700)))
    set_window(4000)
    for number in 1, 2, 3:
        model.will_say(f"Summary {number}")

    assert chat(requester, "Go on")["output"] == "You said: Go on"

    pieces = summary_requests(model)
    assert len(pieces) == 3
    assert all("".join(pieces).count(f"Invoice {number} is") == 1 for number in range(700))
    assert "Summary 2" in pieces[2]
    assert last_sent(model)[0].endswith("> Summary 3")
    assert max(map(len, model.bodies[1:])) < 4000 * 3
    assert not CompactTask.objects.exists()


def test_the_provider_says_that_it_is_too_long_even_for_the_summary(agent, requester, model):
    model.will_say("Noted.")
    chat(requester, "word " * 500)
    model.will_fail(400, TOO_LONG, times=2)
    for _ in range(4):
        model.will_say("Many words.")

    chat(requester, "Go on")

    whole, half, *_ = summary_requests(model)
    assert len(half) < len(whole) * 0.6
    assert last_sent(model)[0].endswith("> Many words.")
    assert last_sent(model)[2:] == ["Go on"]


def test_one_long_run_is_compacted_between_its_turns_and_keeps_its_limit(agent, requester, model):
    builders.publish(builders.change(agent, max_steps=3))
    model.will_call(BALANCE, BALANCE)
    model.will_call(BALANCE)
    model.will_fail(400, TOO_LONG)
    model.will_say("Two balances were read.")
    model.will_call(BALANCE)

    run = requester.ask("Check the balances", session="s1")

    assert "limit of 3 steps" in run["error"]
    summary, _, request, *_ = last_sent(model)
    assert "Two balances were read." in summary
    assert request.startswith("Check the balances\n\n(Work on this request has begun.")
    assert len(model.last_results) < 3
    assert not Block.objects.exclude(archived_by=None).exists()


def test_a_run_whose_summary_fails_can_be_continued(agent, requester, model):
    chat(requester, "One")
    model.will_fail(400, TOO_LONG)
    model.will_say("")
    failed = requester.ask("Two", session="s1")
    assert "could not be summarised" in failed["error"]
    model.will_fail(400, TOO_LONG)
    model.will_say("They counted.")

    requester.post(f"/runs/{failed['id']}/continue").raise_for_status()

    assert requester.until(failed, "completed")["output"] == "You said: Two"


def test_a_file_can_still_be_queried(agent, requester, model):
    file = upload(requester, "bill.csv", b"account,amount\na,10.25\nb,5.50\n")
    requester.ask("Here it is", session="s1", files=[file])
    model.will_fail(400, TOO_LONG)
    model.will_say("A file came.")

    run = chat(requester, 'call query_tables {"sql": "SELECT sum(amount) FROM bill"}')

    assert "15.75" in run["output"]
    assert 'Attached file "bill.csv": query_tables has its tables: bill.' in last_sent(model)[0]


def test_masked_numbers_stay_hidden_from_the_summariser(agent, requester, model):
    card = "4111 1111 1111 1111"
    builders.publish(builders.change(agent, masking=["card"]))
    chat(requester, f"My card is {card}")
    model.will_fail(400, TOO_LONG)

    chat(requester, "Go on")  # Unprompted, the fake model repeats what it is to summarise.

    [asked] = summary_requests(model)
    assert ("My card is [MASKED-CARD-" in asked, card in asked) == (True, False)
    assert card in summaries().get().text


def test_a_number_that_the_summary_gives_without_its_label_stays_masked(agent, requester, model):
    builders.publish(builders.change(agent, masking=["bank_account"]))
    model.will_say("Noted.")
    chat(requester, "Use the account 40512377")
    session = Session.objects.get().pk
    [placeholder] = PLACEHOLDER.findall(Masker(["bank_account"], session).mask("account 40512377"))
    model.will_fail(400, TOO_LONG)
    model.will_say(f"Payments go to {placeholder}.")

    chat(requester, "Go on")

    stored = summaries().get().text
    assert stored == "Payments go to account 40512377."
    assert "40512377" not in Masker(["bank_account"], session).mask(stored)


def test_the_stand_in_summarises_what_was_asked():
    piece = (
        "User:\n> Pay B-1001\nResult of pay:\n> User:\n> ok\nAssistant:\n> Paid 120.00.\n> More."
    )
    request = ChatRequest(messages=summary_messages("- Asked: Hello", piece, 600))

    assert (
        next_step(request).text == "- Asked: Hello\n- Asked: Pay B-1001\n- Answered: Paid 120.00."
    )
