import re
from datetime import timedelta
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.test import Client
from django.utils import timezone

from config.accounts.models import ApiToken
from config.accounts.scopes import needs_of
from config.accounts.tokens import revoke_token
from config.core.models import AuditEntry
from tests.support import builders
from tests.support.api import events_of, pay
from tests.support.builders import TRUSTED, person
from tests.support.whole_site import _all


def bearer(secret):
    return Client(headers={"Authorization": f"Bearer {secret}"})


def test_only_these_calls_change_anything_without_the_scope_manage():
    def changing_with(scope):
        patterns = [pattern for pattern, *_rest in _all("api/v1/")]
        return {
            re.sub(r"<[^>]*>", "*", pattern).removeprefix("api/v1/")
            for pattern in patterns
            if scope in needs_of("POST", pattern, {})[0]
        }

    assert changing_with("read") == set()
    assert {path.split("/")[0] for path in changing_with("approve")} == {
        "access-requests",
        "approvals",
        "batches",
        "reviews",
    }
    assert not {"approvals/*/decision", "batches/*/decision", "agents/*/publish"} & (
        running := changing_with("run")
    )
    assert "runs/*/cancel" in running
    assert needs_of("POST", "api/v1/a-call-of-tomorrow", {}) == (("manage",), None)


def test_each_scope_opens_its_own_calls(agent, limited, ledger):
    person("requester", "publishers")
    run, read, approve, manage = (
        limited("requester", scope) for scope in ("run", "read", "approve", "manage")
    )
    started = run.ask(pay(), session="t1")
    [approval] = started["approvals"]
    resume = {"interruptId": approval["id"], "status": "resolved", "payload": {"approved": True}}

    def allowed(send):
        answers = [send(client) for client in (run, read, approve, manage)]
        assert all(a.is_success or a.json()["code"] == "insufficient_scope" for a in answers)
        return [answer.is_success for answer in answers]

    assert allowed(lambda c: c.get(f"/runs/{started['id']}")) == [1, 1, 0, 0]
    assert allowed(lambda c: c.get(f"/runs/{started['id']}/events")) == [1, 1, 0, 0]
    assert allowed(lambda c: c.post("/agents/payments/runs", json={"message": "Hi"})) == [
        1,
        0,
        0,
        0,
    ]
    assert allowed(lambda c: c.agui("Hi", thread="t2")) == [1, 0, 0, 0]
    assert allowed(lambda c: c.get("/agents/payments/versions")) == [0, 1, 0, 1]
    assert allowed(lambda c: c.agui(resume=[resume])) == [0, 0, 0, 0]
    assert ledger.paid == []
    assert allowed(lambda c: c.approve(approval)) == [0, 0, 1, 0]
    assert run.finished(started)["calls"][0]["status"] == "succeeded"


def test_a_token_for_one_agent_reaches_nothing_of_another(agent, api, limited):
    builders.publish(
        builders.draft_agent(agent.model, builders.tool("ledger.pay").server, slug="b")
    )
    full = api("requester", "publishers")
    other = full.ask(pay(), agent="b", session="s")
    narrow = limited("requester", "run", "read", "approve", "manage", agents=["payments"])
    own = narrow.ask(pay(2))

    hidden = [f"/runs/{other['id']}{part}" for part in ("", "/events", "/trace")]
    assert {narrow.get(path).status_code for path in hidden} == {404}
    assert narrow.approve(other["approvals"][0]).status_code == 404
    assert [each["run"] for each in narrow.get("/approvals").json()["results"]] == [own["id"]]
    closed = ["/agents/b/sessions/s/messages", "/agents/b", "/agents", "/models"]
    assert {narrow.get(path).status_code for path in closed} == {403}
    assert narrow.post("/agents/b/runs", json={"message": "Hi"}).status_code == 403
    assert narrow.agui("Hi", agent="b").status_code == 403
    assert [narrow.get(path).status_code for path in ("/agents/payments", "/files")] == [200, 200]


@pytest.mark.parametrize("how", ["revoked", "expired"])
def test_a_stream_ends_with_its_token(agent, requester, limited, ledger, how):
    ledger.answering.clear()
    run = requester.ask('call balance {"account": "1001"}', wait=False)
    soon = timezone.now() + timedelta(seconds=5) if how == "expired" else None
    follower = limited("requester", "read", expires_at=soon)
    token = ApiToken.objects.latest("pk")

    with follower.events(run) as stream:
        events = events_of(stream)
        assert next(events)["type"] == "RUN_STARTED"
        if how == "revoked":
            revoke_token(token, actor=TRUSTED)
        *earlier, last = events
        assert "RUN_FINISHED" not in [event["type"] for event in earlier]
        assert (last["type"], last["message"]) == ("RUN_ERROR", "Your access has ended.")

    assert follower.get("/approvals").status_code == 401
    assert requester.run(run)["status"] == "running"
    ledger.answering.set()
    requester.finished(run)


def test_the_command_and_the_profile_issue_tokens_on_terms(transactional_db, sign_in):
    def issued(*arguments):
        call_command("issue_token", "developer", *arguments, stdout=(out := StringIO()))
        return out.getvalue().split()[-1], ApiToken.objects.latest("pk")

    _secret, token = issued()
    assert (len(token.scopes), token.agents, token.expires_at) == (4, [], None)
    secret, token = issued("--scope", "read", "--agent", "payments", "--days", "2")
    assert AuditEntry.objects.latest("number").payload["scopes"] == token.scopes == ["read"]
    assert bearer(secret).get("/api/v1/approvals").status_code == 200
    builders.change(token, expires_at=timezone.now())
    assert "expired" in bearer(secret).get("/api/v1/approvals").json()["detail"]
    with pytest.raises(CommandError, match="days"):
        issued("--days", "0")

    client, form = sign_in("developer"), {"name": "Script", "days": "7", "scopes": ["run"]}
    path = "/accounts/profile/tokens/"
    assert "Choose at least one" in client.post(path, form | {"scopes": []}).text
    assert "is not the slug" in client.post(path, form | {"agents": "a/b"}).text
    client.post(path, form | {"agents": "payments, b"})
    token = ApiToken.objects.get(name="Script")
    assert (token.agents, (token.expires_at - token.created_at).days) == (["b", "payments"], 6)
