"""Tokens that need no person: client credentials and token exchange."""

from functools import partial

import pytest
from django.core.exceptions import ValidationError

from config.core.errors import Unavailable
from config.core.models import Breaker
from mcp_servers.health_check import CHECK_EVERY, check_server
from mcp_servers.models import McpServer
from tests.mcp_servers.test_oauth_grants import account_behind, headers_seen, subject_of
from tests.support.api import at_once, pay
from tests.support.builders import add_rule, person, publish
from tests.support.issuer import CLIENT_ID, CLIENT_SECRET


@pytest.fixture
def agent_with(agent_for, issuer, protected):
    client = {"oauth_client_id": CLIENT_ID, "oauth_client_secret": CLIENT_SECRET}
    return partial(agent_for, url=protected.url, oauth_issuer=issuer.url, writes=["pay"], **client)


def test_one_client_token_serves_all_while_each_keeps_their_identity(
    agent_with, issuer, protected, api
):
    agent_with(authentication="client_credentials", oauth_scopes="read pay")
    clients = [api("a"), api("b")] * 2
    issuer.revoke(CLIENT_ID)

    seen = at_once(*(partial(headers_seen, client) for client in clients))

    assert [subject_of(headers) for headers in seen] == ["a", "b"] * 2
    assert {account_behind(protected, headers) for headers in seen} == {CLIENT_ID}
    assert issuer.grant_types == ["client_credentials"] * 2
    form, headers = issuer.requests[-1]
    assert (form["scope"], form["resource"]) == ("pay read", protected.url)
    assert "x-caller-identity" not in headers
    assert CLIENT_SECRET not in str(protected.seen)


def test_a_refused_client_is_explained_without_its_secret(agent_with):
    with pytest.raises(Unavailable, match="invalid_client") as refusal:
        agent_with(authentication="client_credentials", oauth_client_secret="planted-wrong")
    assert "planted" not in refusal.value.message + McpServer.objects.get().discovery_error


def test_a_client_without_an_issuer_is_explained(agent_with):
    with pytest.raises(Unavailable, match="issuer and client have not been entered"):
        agent_with(authentication="client_credentials", oauth_issuer="")


def test_an_identity_is_exchanged_once_for_each_user(agent_with, issuer, protected, api):
    agent = agent_with(authentication="token_exchange")
    a, b, manager = api("a"), api("b"), api("manager", "treasury")
    add_rule(agent, "before", approvers="treasury")
    publish(agent)
    issuer.requests.clear()

    seen = at_once(*(partial(headers_seen, client) for client in [a, b] * 3))
    run = a.ask(pay())
    manager.approve(run["approvals"][0])
    a.finished(run)

    assert [account_behind(protected, headers) for headers in seen] == ["a", "b"] * 3
    assert protected.account_of(protected.payments[0].headers) == "a"
    assert sorted(subject_of(headers) for _form, headers in issuer.requests) == ["a", "b"]

    person("a", "payables")
    headers_seen(a)
    assert len(issuer.requests) == 3


def test_a_user_whom_the_issuer_refuses_never_opens_the_breaker(agent_with, issuer, protected, api):
    agent_with(authentication="token_exchange")
    issuer.unknown_accounts = {"stranger", "(system)"}
    stranger = api("stranger")

    for _attempt in range(6):
        assert "invalid_grant" in stranger.ask("call whoami")["calls"][0]["explanation"]
    ledger = McpServer.objects.get()
    McpServer.objects.update(checked_at=ledger.checked_at - CHECK_EVERY)
    check_server(ledger.pk)

    assert (Breaker.objects.count(), McpServer.objects.get().discovery_error) == (0, "")
    assert account_behind(protected, headers_seen(api("known"))) == "known"


@pytest.mark.parametrize(
    ("values", "faulty"),
    [
        ({"authentication": "client_credentials"}, {"oauth_issuer", "oauth_client_id"}),
        ({"oauth_client_id": "ours"}, {"oauth_issuer"}),
        ({"oauth_client_secret": "s"}, {"oauth_client_id"}),
        ({"oauth_issuer": "http://login.example"}, {"oauth_issuer"}),
        ({"url": "http://ledger.example/mcp"}, {"url"}),
        ({"oauth_scopes": 'a"b'}, {"oauth_scopes"}),
    ],
)
def test_an_incomplete_or_unsafe_client_is_refused(db, values, faulty):
    usual = {"name": "ledger", "url": "https://ledger.example/mcp", "authentication": "user_grant"}
    with pytest.raises(ValidationError) as refusal:
        McpServer(**usual | values).full_clean()
    assert set(refusal.value.message_dict) == faulty
