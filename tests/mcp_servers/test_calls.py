"""What reaches a server, and as whom."""

import json
from concurrent.futures import ThreadPoolExecutor

import httpx
import jwt
import pytest

from config.core.errors import Unavailable
from mcp_servers.discovery import discover_tools
from mcp_servers.models import McpServer
from tests.support.builders import TRUSTED, add_rule, change, publish, tool


def headers_seen(client):
    return json.loads(client.ask("call whoami")["calls"][0]["result"])


def claims_of(headers, server):
    keys = httpx.get(f"{server.url}/.well-known/jwks.json", trust_env=False).json()
    token = headers["x-caller-identity"]
    key = jwt.PyJWKSet.from_dict(keys)[jwt.get_unverified_header(token)["kid"]]
    return jwt.decode(token, key, ["ES256"], audience="ledger")


def test_an_approved_call_goes_out_as_the_requester_with_its_approvers(
    agent, server, api, requester, ledger
):
    approver = api("approver", "treasury")
    add_rule(agent, "before", approvers="treasury")
    publish(agent)
    change(McpServer.objects.get(), token="s3cret")
    run = requester.ask('call pay {"payee": "Acme", "amount": 1}')
    approver.approve(run["approvals"][0])
    requester.finished(run)

    headers = ledger.payments[0].headers
    claims = claims_of(headers, server)

    assert (claims["sub"], claims["approvers"]) == ("requester", ["approver"])
    assert headers["idempotency-key"] == run["approvals"][0]["id"]
    assert headers["authorization"] == "Bearer s3cret"


@pytest.mark.parametrize("keeps_sessions", [False, True])
def test_users_who_call_at_once_each_arrive_as_themselves(
    agent, server, api, ledger, keeps_sessions
):
    ledger.keeps_sessions = keeps_sessions
    clients = [api(f"user{number}") for number in range(6)] * 2

    with ThreadPoolExecutor(len(clients)) as pool:
        seen = list(pool.map(headers_seen, clients))

    assert [claims_of(h, server)["sub"] for h in seen] == [c.user.username for c in clients]
    assert len({h.get("mcp-session-id") for h in seen}) == (6 if keeps_sessions else 1)


@pytest.mark.parametrize("keeps_sessions", [False, True])
def test_a_restarted_server_costs_neither_a_read_nor_a_write(
    agent, requester, ledger, keeps_sessions
):
    def restart():
        ledger.stop()
        ledger.start()

    ledger.keeps_sessions = keeps_sessions
    requester.ask("call list_accounts")
    restart()
    assert requester.ask("call list_accounts")["output"] == "The tool said: 1001, 2002"

    run = requester.ask('call pay {"payee": "Acme", "amount": 1}')
    restart()
    requester.approve(run["approvals"][0])

    assert requester.finished(run)["calls"][0]["status"] == "succeeded"
    assert ledger.paid == [("Acme", 1)]


def test_discovery_never_sets_an_effect_and_notices_changes(db, ledger):
    def refund(order: str) -> str:
        return order

    server = McpServer.objects.create(name="ledger", url=ledger.url)
    assert "pay" in discover_tools(server, actor=TRUSTED).added
    assert set(server.tools.values_list("effect", flat=True)) == {"unclassified"}
    assert (tool("ledger.balance").read_only_hint, tool("ledger.pay").read_only_hint) == (
        True,
        False,
    )

    for more_tools, expected in (([refund], (["refund"], [])), ([], ([], ["refund"]))):
        ledger.stop()
        ledger.more_tools = more_tools
        ledger.start()
        found = discover_tools(server, actor=TRUSTED)
        assert (found.added, found.removed, found.changed) == (*expected, [])


def test_discovery_says_why_it_failed(db, ledger):
    server = McpServer.objects.create(name="ledger", url=f"{ledger.base_url}/wrong")
    with pytest.raises(Unavailable, match="it answered HTTP 404"):
        discover_tools(server, actor=TRUSTED)

    ledger.stop()
    with pytest.raises(Unavailable, match="connection refused"):
        discover_tools(server, actor=TRUSTED)
    assert "connection refused" in McpServer.objects.get().discovery_error
