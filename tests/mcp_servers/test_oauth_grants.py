"""Each user's own grant: whose token a call carries, and what happens without one."""

import json
from functools import partial

import httpx
import jwt
import pytest
from django.db import connection

from config.accounts.caller import Caller
from config.core.models import AuditEntry, Breaker
from mcp_servers.discovery import discover_tools
from mcp_servers.health_check import CHECK_EVERY, check_server
from mcp_servers.models import McpServer, OAuthRecord
from tests.support.api import at_once, events_of, pay
from tests.support.builders import add_rule, change, person, publish
from tests.support.connecting import browser_of, connect, way_back
from tests.support.issuer import CLIENT_ID, CLIENT_SECRET, ProtectedLedger


def headers_seen(client):
    return json.loads(client.ask("call whoami")["calls"][0]["result"])


def account_behind(ledger, quoted):
    """A result hides the token, so the call is looked up in what the server received."""
    assert quoted["authorization"] == "Bearer …"
    key = quoted["idempotency-key"]
    return ledger.account_of([h for h in ledger.seen if h.get("idempotency-key") == key][-1])


def subject_of(headers):
    return jwt.decode(headers["x-caller-identity"], options={"verify_signature": False})["sub"]


def is_asked_to_connect(run):
    [call] = run["calls"]
    asks = call["status"] == "failed" and call["explanation"].endswith("/connections/ledger/")
    return asks and run["status"] == "completed"


def audited(action):
    return list(AuditEntry.objects.filter(action=action).values_list("actor", flat=True))


@pytest.mark.parametrize("speaks", ["mcp", "sessions", "sse"])
def test_each_call_carries_its_requesters_token_and_nobody_borrows_one(
    agent_for, issuer, api, model, speaks
):
    with ProtectedLedger(issuer, transport="sse" if speaks == "sse" else "mcp") as ledger:
        ledger.keeps_sessions = speaks == "sessions"
        transport = "sse" if speaks == "sse" else "http"
        agent = agent_for(
            url=ledger.url, transport=transport, authentication="user_grant", writes=["pay"]
        )
        a, b, c, manager = api("a"), api("b"), api("c"), api("manager", "treasury")
        add_rule(agent, "before", approvers="treasury")
        publish(agent)
        for client in (a, b, manager):
            connect(client.user)

        seen = at_once(*(partial(headers_seen, client) for client in [a, b] * 4))
        assert [account_behind(ledger, headers) for headers in seen] == ["a@ledger", "b@ledger"] * 4

        for message in ("call whoami", pay()):
            refused = c.ask(message)
            assert is_asked_to_connect(refused)
            assert refused["approvals"] == []
            assert "must first connect" in refused["output"]

        run = a.ask(pay())
        manager.approve(run["approvals"][0])
        a.finished(run)
        assert [ledger.account_of(paid.headers) for paid in ledger.payments] == ["a@ledger"]
        assert len(ledger.calls) == 9
        # Handshakes and pings too.
        for headers in filter(ledger.account_of, ledger.seen):
            assert ledger.account_of(headers) == f"{subject_of(headers)}@ledger"


def test_an_agui_client_is_given_the_address(granted_agent, requester):
    events = list(events_of(requester.agui("call whoami")))
    [asked] = [event["value"] for event in events if event.get("name") == "connection_required"]
    assert (asked["server"], asked["url"]) == ("ledger", "/connections/ledger/")
    assert events[-1]["outcome"] == {"type": "success"}


def test_two_processes_spend_a_refresh_token_once(
    granted_agent, issuer, protected, api, second_server
):
    here, there = api("requester"), api("requester", at=second_server)
    issuer.lifetime = 0.001
    connect(here.user)
    issuer.lifetime = 3600

    seen = at_once(*(partial(headers_seen, client) for client in [here, there] * 3))

    assert {account_behind(protected, headers) for headers in seen} == {"requester@ledger"}
    assert issuer.grant_types.count("refresh_token") == 1
    assert subject_of(issuer.requests[-1][1]) == "requester"


@pytest.mark.parametrize("keeps_sessions", [False, True])
def test_a_revoked_token_is_replaced_before_a_write_leaves(
    granted_agent, issuer, protected, requester, keeps_sessions
):
    protected.keeps_sessions = keeps_sessions
    connect(requester.user)
    headers_seen(requester)
    issuer.revoke("requester@ledger")
    assert account_behind(protected, headers_seen(requester)) == "requester@ledger"

    run = requester.ask(pay())
    issuer.revoke("requester@ledger")
    requester.approve(run["approvals"][0])

    assert requester.finished(run)["calls"][0]["status"] == "succeeded"
    keys = [headers.get("idempotency-key") for headers in protected.seen]
    assert keys.count(run["approvals"][0]["id"]) == 1


def test_a_write_that_gets_a_401_is_not_sent_again(granted_agent, protected, requester):
    connect(requester.user)
    run = requester.ask(pay())
    protected.next_status = 401
    requester.approve(run["approvals"][0])

    [call] = requester.finished(run)["calls"]
    assert (call["status"], len(protected.calls), protected.paid) == ("failed", 1, [])
    assert "not sent" in call["explanation"]


def test_a_lost_grant_asks_to_connect_and_troubles_nobody_else(
    granted_agent, issuer, protected, api, requester
):
    other = api("other")
    connect(other.user)
    connect(requester.user)
    run = requester.ask(pay())
    issuer.revoke("requester@ledger", refresh_too=True)
    requester.approve(run["approvals"][0])

    assert is_asked_to_connect(requester.finished(run))
    assert requester.ask(pay(2))["approvals"] == []
    assert (protected.calls, Breaker.objects.count()) == ([], 0)
    assert account_behind(protected, headers_seen(other)) == "other@ledger"
    assert "Needs renewing" in browser_of(requester.user).get("/accounts/profile/").text

    connect(requester.user)
    assert account_behind(protected, headers_seen(requester)) == "requester@ledger"


def test_connecting_again_asks_for_the_scope_that_was_missing(granted_agent, protected, requester):
    def pays(amount):
        run = requester.ask(pay(amount))
        requester.approve(run["approvals"][0])
        return requester.finished(run)

    protected.scope_to_pay = "payments:write"
    connect(requester.user)
    assert is_asked_to_connect(pays(1))
    assert account_behind(protected, headers_seen(requester))

    connect(requester.user)
    pays(2)
    assert protected.paid == [("Acme", 2)]


def test_disconnecting_revokes_the_grant_and_both_are_audited(granted_agent, issuer, requester):
    browser = connect(requester.user)
    headers_seen(requester)
    browser.post("/connections/ledger/disconnect/")

    assert is_asked_to_connect(requester.ask("call whoami"))
    assert {held.account for held in issuer.refresh.values()} == {"integrator@ledger"}
    assert sorted(audited("connection.made")) == ["integrator", "requester"]
    assert audited("connection.removed") == ["requester"]


def test_only_the_browser_that_set_out_can_come_back(granted_agent, requester):
    own = browser_of(requester.user)
    back = way_back(own, "requester@ledger", next="//elsewhere.invalid/")

    for stranger in (browser_of(person("other")), browser_of(requester.user)):
        assert "was not connected" in stranger.get(back).text
    assert audited("connection.made") == ["integrator"]

    assert [own.get(back).url for _again in range(2)] == ["/accounts/profile/"] * 2
    assert audited("connection.made").count("requester") == 1


@pytest.mark.parametrize(
    "changed",
    [{"oauth_client_id": "another"}, {"oauth_scopes": "all"}, {"authentication": "none"}, "url"],
)
def test_a_changed_address_or_client_drops_the_grants(agent_for, issuer, protected, changed):
    client = {"oauth_client_id": CLIENT_ID, "oauth_client_secret": CLIENT_SECRET}
    agent_for(url=protected.url, authentication="user_grant", oauth_issuer=issuer.url, **client)
    assert list(issuer.clients) == [CLIENT_ID]
    ledger = change(McpServer.objects.get(), description="Books", oauth_client_secret="a new one")
    assert OAuthRecord.objects.filter(kind=OAuthRecord.GRANT).exists()

    change(ledger, **({"url": f"{protected.url}2"} if changed == "url" else changed))

    assert not OAuthRecord.objects.exists()
    assert AuditEntry.objects.get(action="connection.dropped").payload["users"] == ["integrator"]


def test_the_scheduled_check_uses_nobodys_grant(granted_agent, protected):
    def check():
        ledger = McpServer.objects.get()
        McpServer.objects.update(checked_at=ledger.checked_at - CHECK_EVERY)
        check_server(ledger.pk)
        return McpServer.objects.get().discovery_error

    protected.seen.clear()
    assert check() == ""
    assert {headers.get("authorization") for headers in protected.seen} == {None}
    assert McpServer.objects.get().tools.filter(listed=True).count() == 5

    discover_tools(McpServer.objects.get(), actor=Caller.of(person("integrator")))
    protected.stop()
    assert "connection refused" in check()


def test_an_issuer_that_only_the_server_names_goes_through_the_guard(issuer, protected, settings):
    settings.ALLOWED_NETWORKS = []
    issuer.url = f"http://localhost:{issuer.port}"
    ledger = McpServer.objects.create(name="ledger", url=protected.url, authentication="user_grant")
    browser = browser_of(person("requester"))

    assert "COUNTERSIGN_ALLOWED_NETWORKS" in browser.get("/connections/ledger/").text
    assert list(issuer.clients) == [CLIENT_ID]

    change(ledger, oauth_issuer=issuer.url)
    assert httpx.URL(browser.get("/connections/ledger/").context["url"]).host == "localhost"


def test_no_token_is_stored_or_shown_in_the_clear(granted_agent, issuer, server, requester):
    browser = connect(requester.user)
    issuer.revoke("requester@ledger")
    places = [str(requester.ask("call list_accounts")), server.output]
    places.append(browser.get("/accounts/profile/").text)
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f'SELECT * FROM "{table}"')
            places.append(str(cursor.fetchall()))

    planted = [*issuer.issued, *issuer.clients.values()]
    assert len(planted) == 9
    assert [secret for secret in planted if secret in "".join(places)] == []
