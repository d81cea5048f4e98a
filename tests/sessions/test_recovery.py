"""Runs across processes, crashes and restarts."""

import threading

from sessions.models import Run
from tests.support.api import events_of, text_of
from tests.support.environment import eventually
from tests.support.server import Server
from tests.support.starting import shared_database

PAY = 'call pay {"payee": "Acme", "amount": 100}'


def test_an_approval_survives_a_crash(agent, server, requester, ledger):
    run = requester.ask(PAY)
    server.restart()

    requester.approve(run["approvals"][0])

    assert requester.finished(run)["status"] == "completed"
    assert ledger.paid == [("Acme", 100)]


def test_a_run_goes_on_from_its_blocks_after_a_crash(agent, server, requester, model, ledger):
    model.will_call(("ledger__balance", {"account": "1"}))
    model.will_say("Half an ans", threading.Event())
    run = requester.ask("Balance?", session="s1", wait=False)
    eventually(lambda: len(model.requests) == 2)

    server.restart()

    assert requester.finished(run)["output"] == "The tool said: account 1 holds 1200.50"
    assert len(ledger.calls) == 1
    assert "Half" not in str(requester.messages("s1"))


def test_a_crash_repeats_a_read_and_never_a_write(agent, server, api, requester, ledger):
    ledger.answering.clear()
    paying = requester.ask(PAY)
    requester.approve(paying["approvals"][0])
    reading = requester.ask('call balance {"account": "1"}', wait=False)
    eventually(lambda: ledger.paid and len(ledger.calls) == 2)

    server.kill()
    ledger.answering.set()
    server.start()

    assert requester.finished(reading)["status"] == "completed"
    assert requester.until(paying, "waiting")["calls"][0]["status"] == "unknown"
    assert ledger.paid == [("Acme", 100)]


def test_ctrl_c_waits_for_a_write_and_hands_the_run_over(agent, server, requester, ledger):
    ledger.answering.clear()
    run = requester.ask(PAY)
    requester.approve(run["approvals"][0])
    eventually(lambda: ledger.paid)

    threading.Timer(1, ledger.answering.set).start()
    assert server.stop() == 0

    assert Run.objects.get().lease == ""
    server.start()
    assert requester.finished(run)["output"] == "The tool said: paid 100 to Acme, receipt 1"


def test_a_run_is_followed_and_cancelled_from_another_process(
    agent, second_server, api, requester, model, settings
):
    elsewhere = api("requester", at=second_server)
    model.will_say("First half. ", go_on := threading.Event(), "Second half.")
    run = requester.ask("Hi", wait=False)
    with elsewhere.events(run) as response:
        events, seen = events_of(response), []
        if settings.REDIS_URL:  # Without Redis, another process sees only finished blocks.
            seen = [next(event for event in events if "delta" in event)]
        go_on.set()
        assert text_of([*seen, *events]) == "First half. Second half."

    model.will_say("Never ", threading.Event())
    run = requester.ask("Hi", wait=False)
    with requester.events(run) as response:
        events = events_of(response)
        next(event for event in events if "delta" in event)
        elsewhere.post(f"/runs/{run['id']}/cancel")
        assert list(events)[-1]["outcome"] == {"type": "cancelled"}


def test_another_process_continues_a_run_whose_process_died(
    agent, server, second_server, api, requester, model
):
    elsewhere = api("requester", at=second_server)
    model.will_say("Half an ans", threading.Event())
    run = requester.ask("Hi", wait=False)
    eventually(lambda: model.requests)

    server.kill()

    with elsewhere.events(run) as response:
        assert text_of(events_of(response)) == "You said: Hi"


def test_both_servers_stream_and_stop_cleanly(agent, api, tmp_path):
    for name in ("daphne", "uvicorn"):
        with Server(tmp_path / name, "--server", name, env=shared_database()) as running:
            client = api("requester", at=running)
            assert text_of(events_of(client.agui("Hello"))) == "You said: Hello"
            assert client.get("/approvals").status_code == 200
            assert running.stop() == 0
        assert running.output.splitlines()[-2:] == ["Press Ctrl-C to stop.", "Stopped."]
