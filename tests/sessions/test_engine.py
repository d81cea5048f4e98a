"""The loop, and how a run ends when a model or a tool misbehaves."""

import threading

import pytest

from sessions.models import Block, TraceStep
from tests.support.builders import change, publish, tool
from tests.support.environment import eventually
from tests.support.fake_model import call_chunk, chunk, ending

BALANCE = ("ledger__balance", {"account": "1001"})


def test_reads_of_one_turn_run_side_by_side(agent, requester, model, ledger):
    ledger.answering.clear()
    run = requester.ask('call balance {"account": "1"}\ncall balance {"account": "2"}', wait=False)

    eventually(lambda: len(ledger.calls) == 2)
    ledger.answering.set()

    assert requester.finished(run)["status"] == "completed"
    assert model.last_results == ["account 1 holds 1200.50", "account 2 holds 1200.50"]


@pytest.mark.parametrize(
    ("name", "arguments", "told"),
    [
        ("ledger__pay", '{"payee": "Acme", "amount": 12,50}', "not valid JSON"),
        ("ledger__pay", "[1]", "must be a JSON object"),
        ("ledger__pay", '{"payee": "Acme"}', "'amount' is a required property"),
        ("ledger__pay", '{"payee": "Acme", "amount": "lots"}', "$.amount"),
        ("ledger__pay", '{"payee": "Acme", "amount": 1e999999}', "not valid JSON"),
        ("ledger__pay", '{"payee": "Acme", "amount": 1e-400}', "not valid JSON"),
        ("ledger__pay", '{"a":' * 40 + "1" + "}" * 40, "nested more than 32 deep"),
        ("ledger.wire money", "{}", "no tool named “ledger.wire money”"),
    ],
)
def test_a_malformed_call_goes_back_to_the_model(
    agent, requester, model, ledger, name, arguments, told
):
    model.will_call((name, arguments))

    run = requester.ask("Pay")

    assert (run["status"], run["approvals"], ledger.calls) == ("completed", [], [])
    assert run["calls"][0]["status"] == "failed"
    assert told in model.last_results[0]


def test_empty_arguments_are_an_empty_object(agent, requester):
    assert requester.ask("call list_accounts")["output"] == "The tool said: 1001, 2002"


def test_a_tools_error_is_an_observation(agent, requester, model):
    run = requester.ask('call pay {"payee": "Acme", "amount": 1, "memo": "closed period"}')
    requester.approve(run["approvals"][0])

    run = requester.finished(run)

    assert (run["status"], run["calls"][0]["status"]) == ("completed", "failed")
    assert model.last_results[0].startswith("Error:")
    assert "Period 2026-03 is closed" in model.last_results[0]
    assert not TraceStep.objects.get(kind="tool").succeeded


def test_a_read_that_times_out_is_an_observation(agent, requester, ledger):
    change(tool("ledger.balance"), timeout_seconds=1)
    ledger.answering.clear()

    run = requester.ask('call balance {"account": "1"}')

    assert (
        run["output"] == "The tool said: Error: No result came back: it timed out after 1 seconds."
    )


def test_the_step_limit_ends_a_run_that_goes_in_circles(agent, requester, model):
    publish(change(agent, max_steps=2))
    for _ in range(2):
        model.will_call(BALANCE)

    run = requester.ask("Loop", session="s1")

    assert (run["status"], run["error"]) == ("failed", "The agent reached its limit of 2 steps.")
    assert requester.ask("Again", session="s1")["status"] == "completed"


def test_the_time_limit_ends_a_run(agent, requester, model):
    publish(change(agent, timeout_seconds=1))
    model.will_say(threading.Event())

    assert requester.ask("Hi")["error"] == "The run reached its time limit of 1 seconds."


def test_an_answer_cut_by_the_token_limit_is_no_answer_and_runs_no_call(
    agent, requester, model, ledger
):
    publish(change(agent, max_tokens=50))
    model.will_stream(chunk(content="The total is 1,2"), call_chunk(0, *BALANCE), ending("length"))

    run = requester.ask("Total?")

    assert model.requests[0]["max_tokens"] == 50
    assert (run["status"], run["output"], ledger.calls) == ("failed", "", [])
    assert "limit of 50 tokens" in run["error"]


def test_a_cut_stream_fails_and_its_fragment_is_never_an_answer(agent, requester, model):
    model.will_stream(chunk(content="The total is 1,2"))

    run = requester.ask("Total?", session="s1")

    assert run["error"] == "The model “main” failed: its answer was cut off."
    assert requester.messages("s1") == [("user", "Total?")]
    assert Block.objects.get(kind="fragment").text == "The total is 1,2"
    assert requester.ask("Again", session="s1")["output"] == "You said: Again"


def test_a_model_that_is_down_is_named_and_the_message_is_kept(agent, requester, model):
    model.stop()

    run = requester.ask("Hello", session="s1")

    assert run["error"] == "The model “main” failed: connection refused."
    model.start()
    assert requester.ask("Again", session="s1")["status"] == "completed"
    assert model.requests[-1]["messages"][1] == {"role": "user", "content": "Hello"}


def test_a_server_that_is_down_is_named(agent, requester, ledger):
    requester.ask("call list_accounts")
    ledger.stop()

    run = requester.ask("call list_accounts", session="s1")

    why = "The server “ledger” could not run ledger.list_accounts: connection refused."
    assert (run["status"], run["error"]) == ("failed", why)
    ledger.start()
    assert requester.ask("call list_accounts", session="s1")["status"] == "completed"


def test_a_failed_run_lists_the_writes_that_it_sent(agent, requester, model):
    run = requester.ask('call pay {"payee": "Acme", "amount": 100.50}', session="s1")
    model.will_fail(500, "overloaded", times=3)
    requester.approve(run["approvals"][0])

    run = requester.finished(run)

    assert run["error"] == (
        "The model “main” failed: it answered HTTP 500 (overloaded). These writes had already "
        'been sent: ledger.pay {"payee":"Acme","amount":100.50} (succeeded).'
    )
    assert requester.ask("Did it work?", session="s1")["status"] == "completed"
    assert model.last_results == ["paid 100.5 to Acme, receipt 1"]


def test_what_the_provider_refused_is_not_sent_to_it_again(agent, requester, model):
    requester.ask("Hello", session="s1")
    run = requester.ask('call pay {"payee": "Acme", "amount": 1}\nRude words', session="s1")
    model.will_fail(400, "the content was flagged")
    requester.approve(run["approvals"][0])
    assert "was flagged" in requester.finished(run)["error"]

    assert requester.ask("Kind words", session="s1")["status"] == "completed"

    sent = str(model.requests[-1]["messages"])
    assert "Rude words" not in sent
    assert "Hello" in sent
    assert "These writes had already been sent: ledger.pay" in sent
    assert "Rude words" in str(requester.messages("s1"))


def test_what_the_provider_needs_back_survives_a_wait_and_a_restart(
    agent, server, requester, model
):
    signature = {"google": {"thought_signature": "c2ln"}}
    model.will_stream(
        chunk(reasoning_content="check ledger"),
        call_chunk(0, "ledger__pay", {"payee": "Acme", "amount": 5}, extra_content=signature),
        ending("tool_calls"),
    )
    run = requester.ask("Pay")
    server.restart()

    requester.approve(run["approvals"][0])

    assert requester.finished(run)["output"] == "The tool said: paid 5 to Acme, receipt 1"
    turn = model.requests[-1]["messages"][2]
    assert (turn["reasoning_content"], turn["content"]) == ("check ledger", None)
    assert turn["tool_calls"][0]["extra_content"] == signature


def test_calls_without_ids_get_ids_that_match_their_results(agent, requester, model):
    calls = [
        {
            "index": index,
            "function": {"name": "ledger__balance", "arguments": f'{{"account":"{n}"}}'},
        }
        for index, n in enumerate(["1001", "2002"])
    ]
    for _ in range(2):
        model.will_stream(*(chunk(tool_calls=[call]) for call in calls), ending("stop"))

    assert requester.ask("Balances?")["status"] == "completed"

    assert [result.split()[1] for result in model.last_results] == ["1001", "2002"] * 2
