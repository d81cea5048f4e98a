"""SSE and stdio keep the promises of Streamable HTTP."""

import json
import sys

import jwt
import pytest
from django.core.exceptions import ValidationError

from config.core.errors import Problems
from mcp_servers.models import McpServer
from mcp_servers.pasting import add_pasted_servers
from tests.support import stdio_server
from tests.support.api import Api, pay
from tests.support.builders import TRUSTED, person
from tests.support.ledger import Ledger
from tests.support.server import Server
from tests.support.starting import shared_database

COMMANDS = {"echo": {"command": [sys.executable, stdio_server.__file__], "env": ["LEDGER_KEY"]}}
DIGITS = '{"payee":"Acme","account":6200001234567890123,"amount":1234567890123456.78}'


@pytest.fixture
def commands(settings):
    settings.STDIO_COMMANDS = COMMANDS


@pytest.fixture
def sse_ledger():
    with Ledger(transport="sse") as running:
        yield running
        running.answering.set()


def approved(client, message):
    run = client.ask(message)
    client.approve(run["approvals"][0])
    return run["approvals"][0]


def test_sse_sends_exact_digits_once_and_survives_a_restart(agent_for, sse_ledger, requester):
    agent_for(url=sse_ledger.url, transport="sse", writes=["pay"])
    requester.approval_in(approved(requester, f"call pay {DIGITS}"), "succeeded")
    assert DIGITS in sse_ledger.calls[0]
    assert "idempotency-key" in sse_ledger.payments[0].headers

    for message in ("call list_accounts", pay(1)):
        sse_ledger.stop()
        sse_ledger.start()
        run = requester.ask(message)
        for approval in run["approvals"]:
            requester.approve(approval)
        assert requester.finished(run)["calls"][0]["status"] == "succeeded"

    for amount, (status, state) in enumerate([(503, "unknown"), (401, "failed")], 2):
        sse_ledger.next_status = status
        requester.approval_in(approved(requester, pay(amount)), state)
    sse_ledger.drops_next_reply = True
    requester.approval_in(approved(requester, pay(9)), "unknown")
    assert [amount for _payee, amount in sse_ledger.paid[1:]] == [1, 9]


def test_a_program_gets_exact_digits_its_callers_identity_and_none_of_our_secrets(
    agent_for,
    commands,
    server,
    tmp_path,
):
    server.stop()  # It does not know the command, and must not take up these runs.
    agent_for(transport="stdio", command="echo", variables="LEDGER_KEY=k1", writes=["crash"])
    env = {"COUNTERSIGN_STDIO_COMMANDS": json.dumps(COMMANDS), "OTHER_API_KEY": "sk-ours"}
    with Server(tmp_path / "log", env=shared_database() | env) as own:
        clients = [Api(own, person(name)) for name in ("first", "second", "first")]
        seen = [json.loads(c.ask(f"call echo {DIGITS}")["calls"][0]["result"]) for c in clients]

        clients[0].approval_in(approved(clients[0], "call crash"), "unknown")
        assert clients[0].ask("call echo")["calls"][0]["status"] == "succeeded"

    assert DIGITS in seen[0]["line"]
    identity = json.loads(seen[1]["line"])["params"]["_meta"]["countersign/callerIdentity"]
    assert jwt.decode(identity, options={"verify_signature": False})["sub"] == "second"
    assert seen[0]["process"] == seen[2]["process"] != seen[1]["process"]
    assert seen[0]["env"]["LEDGER_KEY"] == "k1"
    assert not [
        name for name in seen[0]["env"] if "COUNTERSIGN" in name or name in (*env, "DATABASE_URL")
    ]


@pytest.mark.parametrize(
    "fields", [{"command": "bash"}, {"command": "echo", "variables": "PYTHONSTARTUP=x"}]
)
def test_only_listed_commands_and_variables_can_be_chosen(db, commands, fields):
    with pytest.raises(ValidationError):
        McpServer(name="local", transport="stdio", **fields).full_clean()


def test_pasted_json_adds_servers_with_their_secrets(db, commands):
    program, *args = COMMANDS["echo"]["command"]
    pasted = {
        "ERP Live": {"url": "https://erp.example/mcp", "headers": {"Authorization": "Bearer t1"}},
        "old": {
            "url": "https://old.example/sse",
            "headers": {"X-API-Key": "t2"},
            "autoApprove": ["pay"],
        },
        "local": {"command": program, "args": args, "env": {"LEDGER_KEY": "k"}, "disabled": True},
    }

    added = add_pasted_servers(json.dumps({"mcpServers": pasted}), actor=TRUSTED)

    assert [
        (s.name, s.transport, s.token_header, s.token, s.variables, s.online) for s in added
    ] == [
        ("erp-live", "http", "", "t1", "", True),
        ("old", "sse", "X-API-Key", "t2", "", True),
        ("local", "stdio", "", "", "LEDGER_KEY=k", False),
    ]


def test_a_bad_paste_names_each_problem_and_adds_nothing(db, commands):
    pasted = {
        "good": {"url": "https://erp.example/mcp"},
        "shell": {"command": "bash", "args": ["-c", "true"]},
        "unfilled": {
            "url": "https://erp.example/mcp",
            "headers": {"Authorization": "Bearer ${KEY}"},
        },
        "nowhere": {},
    }

    with pytest.raises(Problems) as refusal:
        add_pasted_servers(json.dumps({"mcpServers": pasted}), actor=TRUSTED)

    assert [p.partition(":")[0] for p in refusal.value.problems] == ["shell", "unfilled", "nowhere"]
    assert not McpServer.objects.exists()


@pytest.mark.parametrize(
    ("entry", "problem"),
    [
        ({"url": "https://erp.example/mcp?team=1&api_key=planted"}, "sent in a header"),
        ({"url": "https://erp.example/mcp?accessToken=planted"}, "sent in a header"),
        ({"url": "https://erp.example/mcp?team=1", "description": "a\0b"}, "NUL"),
    ],
)
def test_a_paste_with_a_key_in_its_address_or_a_nul_is_refused(db, entry, problem):
    with pytest.raises(Problems) as refusal:
        add_pasted_servers(json.dumps({"mcpServers": {"erp": entry}}), actor=TRUSTED)

    [said] = refusal.value.problems
    assert problem in said
    assert "planted" not in said
