"""Requests that a process has accepted, and gets to only after Ctrl-C has ended the others."""

from contextlib import closing, contextmanager
from http.client import HTTPConnection

import pytest
from django.db import connection, transaction

from sessions.models import Run
from tests.support.api import cookie_of, pay
from tests.support.environment import eventually, is_listening


def press_ctrl_c(server, requester):
    requester.get(f"{server.url}/livez")  # By its answer, earlier requests have been accepted.
    server.interrupt()
    eventually(lambda: not is_listening(server.port))


def connect(server):
    return closing(HTTPConnection("127.0.0.1", server.port, timeout=60))


@contextmanager
def no_run_can_be_stored():
    with transaction.atomic(), connection.cursor() as cursor:  # On SQLite, this takes the lock.
        if connection.vendor == "postgresql":
            cursor.execute(f'LOCK "{Run._meta.db_table}" IN SHARE MODE')
        yield


@pytest.mark.parametrize("path", ["/approvals/changes", "/chat/runs/{id}/stream"])
def test_a_late_stream_ends_at_once(agent, server, requester, client, path):
    waiting = requester.ask(pay())
    cookie = cookie_of(client, requester.user)

    with connect(server) as late:
        # The server does not begin until it has the one byte of the body.
        late.request("GET", path.format(**waiting), headers={"Cookie": cookie, "Content-Length": 1})
        press_ctrl_c(server, requester)
        late.send(b" ")
        response = late.getresponse()
        assert response.status == 200
        assert response.read().endswith(b"\n\n")

    assert server.process.wait(60) == 0


def test_a_run_that_was_being_stored_is_left_to_the_next_process(agent, server, requester, model):
    headers = {"Authorization": requester.headers["authorization"]}

    with connect(server) as late:
        with no_run_can_be_stored():
            late.request("POST", "/api/v1/agents/payments/runs", b'{"message": "Hi"}', headers)
            press_ctrl_c(server, requester)
        assert late.getresponse().status == 200

    assert server.process.wait(60) == 0
    run = Run.objects.get()
    assert (run.status, run.lease, model.requests) == ("running", "", [])
    server.start()
    assert requester.finished({"id": run.pk})["output"] == "You said: Hi"
