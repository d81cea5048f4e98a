"""Real runs, through the server."""

from datetime import timedelta

import httpx
import jwt
import pytest
from django.utils import timezone
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError

from agents.models import AccessRequest, ToolRestriction
from config.core.audit import verify_chain
from config.core.identity import public_keys
from config.core.installation import renew_live_stamp
from config.core.models import AuditEntry
from tests.access.steps import give, in_days
from tests.support import builders
from tests.support.api import pay
from tests.support.business import add_kind
from tests.support.environment import eventually
from tests.support.ledger import Ledger


@pytest.fixture
def ledger(db):
    """With a tool that keeps its own list of who may call it."""
    running, keys = Ledger(), jwt.PyJWKSet.from_dict(public_keys())
    running.clerks = set()

    async def close_books(entity: str, ctx: Context, memo: str = "") -> str:
        """Close an entity's books."""
        token = ctx.headers["x-caller-identity"]
        key = keys[jwt.get_unverified_header(token)["kid"]]
        caller = jwt.decode(token, key, ["ES256"], audience="ledger")["sub"]
        if caller not in running.clerks:
            raise ToolError(f"{caller} is no clerk of ours")
        return f"{entity} closed by {caller}"

    running.more_tools.append(close_books)
    with running:
        yield running


@pytest.fixture
def closed(agent):
    owner = builders.person("owner", "operators")
    add_kind(
        on=[("ledger.close_books", "entity"), ("ledger.pay", "payee")],
        owner=owner,
        requestable=True,
    )
    for key in ("ledger.close_books", "ledger.pay"):
        ToolRestriction.objects.create(tool=builders.tool(key), requestable=True)
    builders.add_rule(agent, "none", key="ledger.close_books")
    builders.publish(agent)
    return builders.change(agent, open_to_everyone=False, requestable=True, owner=owner)


def test_a_call_passes_four_layers(server, api, closed, ledger, sign_in):
    clerk, owner, integrator = api("clerk"), api("owner"), api("integrator", "integrators")
    message = {"message": 'call close_books {"entity": "DE01"}'}

    def obtain(decider, topic, name, *codes):
        body = {"topic": topic, "name": name, "codes": codes, "reason": "Month end"}
        asked = clerk.post("/access-requests", json=body).raise_for_status().json()
        until = {"ends_at": in_days(7).isoformat()}
        decider.post(f"/access-requests/{asked['id']}/grant", json=until).raise_for_status()
        return asked

    # 1. Sign-in.
    address = f"{server.url}/api/v1/agents/payments/runs"
    assert httpx.post(address, json=message, trust_env=False).status_code == 401

    # 2. The agent's audience.
    assert clerk.post(address, json=message).status_code == 404
    entry = obtain(owner, "agent", "payments")

    # 3. The tool and the data, at the gate. The denial leads to both requests.
    assert "ledger.close_books is restricted" in clerk.ask(**message)["output"]
    page = sign_in("clerk").get(f"/chat/payments/{clerk.user.conversations.get().pk}/").text
    assert 'href="/access/ask/tool/ledger.close_books/"' in page
    assert 'href="/access/ask/kind/entity/?codes=DE01"' in page
    obtain(integrator, "tool", "ledger.close_books")
    assert "You can ask for access" in clerk.ask(**message)["output"]
    obtain(owner, "kind", "entity", "DE01")
    assert ledger.calls == []

    # 4. The other system's own check of the signed caller.
    assert "clerk is no clerk of ours" in clerk.ask(**message)["output"]
    ledger.clerks.add("clerk")
    again = 'call close_books {"entity": "DE01", "memo": "An equal write would wait"}'
    assert "DE01 closed by clerk" in clerk.ask(again)["output"]

    owner.post(f"/access-requests/{entry['id']}/revoke", json={"reason": "Done"}).raise_for_status()
    assert clerk.post(address, json=message).status_code == 404
    entries = AuditEntry.objects.filter(action__startswith="access.").order_by("number")
    assert [(each.actor, each.action) for each in entries] == [
        *(
            step
            for decider in ("owner", "integrator", "owner")
            for step in (("clerk", "access.requested"), (decider, "access.granted"))
        ),
        ("owner", "access.revoked"),
    ]
    verify_chain()


@pytest.mark.parametrize("ending", ["agent", "tool", "kind"])
def test_an_end_that_comes_before_sending_denies_an_approved_call(api, closed, ledger, ending):
    clerk, approver = api("clerk"), api("approver", "treasury")
    builders.add_rule(closed, "before", approvers="treasury")
    builders.publish(closed)
    grants = {
        "agent": give(clerk.user, "agent", "payments"),
        "tool": give(clerk.user, "tool", "ledger.pay"),
        "kind": give(clerk.user, "kind", "entity", "DE01"),
    }
    run = clerk.ask(pay(payee="DE01"))
    (approval,) = run["approvals"]
    end = timezone.now() + timedelta(seconds=0.5)
    AccessRequest.objects.filter(pk=grants[ending].pk).update(ends_at=end)
    renew_live_stamp()
    clerk.get("/access-offers").raise_for_status()  # The server caches the grant.

    eventually(lambda: timezone.now() > end)
    approver.approve(approval).raise_for_status()

    clerk.finished(run)
    assert clerk.approval(approval)["status"] == "denied"
    assert ledger.paid == []
