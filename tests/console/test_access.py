import pytest
from django.test import Client

from config.core.console.base import page_of
from config.core.models import AuditEntry
from tests.console.forms import submit
from tests.support import builders

ROLES = {"operators", "publishers", "integrators", "auditors"}


def pages(agent):
    """Each page, and the roles that may open it."""
    tool, model, owner = builders.tool("ledger.pay"), agent.model, agent.owner
    tabs = ("change", "approvals", "publish", "versions", "history")
    catalogue = [page_of(r, p) for r in (model, tool, tool.server) for p in ("change", "history")]
    lists = ("agents/agent", "agents/languagemodel", "mcp_servers/mcpserver", "mcp_servers/tool")
    people = ("accounts/user", "auth/group", "accounts/apitoken")
    return {
        "/admin/": ROLES,
        **{f"/admin/{name}/": ROLES for name in lists},
        **{page_of(agent, tab): ROLES for tab in tabs},
        page_of(agent, "versions") + "1/": ROLES,
        **dict.fromkeys(catalogue, ROLES),
        "/admin/agents/agent/add/": {"operators"},
        page_of(agent, "delete"): {"operators"},
        "/admin/agents/languagemodel/add/": {"integrators"},
        "/admin/mcp_servers/mcpserver/add/": {"integrators"},
        page_of(tool.server, "delete"): {"integrators"},
        "/admin/core/auditentry/": {"auditors"},
        page_of(AuditEntry.objects.first()): {"auditors"},
        **{f"/admin/{name}/{more}": set() for name in people for more in ("", "add/")},
        page_of(owner): set(),
        "/admin/axes/accessattempt/": set(),
    }


@pytest.mark.parametrize("role", [*sorted(ROLES), "administrator"])
def test_each_role_opens_its_own_pages_and_sees_no_secret(sign_in, draft, role):
    client = sign_in(role + "1", role, is_superuser=role == "administrator")
    builders.publish(builders.change(draft, owner=client.user))
    for path, roles in pages(draft).items():
        response = client.get(path)
        assert response.status_code == (200 if role in {*roles, "administrator"} else 403), path
        assert "sk-stored" not in response.text
        assert "t0ken-x" not in response.text


def test_no_role_means_no_console_even_for_staff(sign_in, draft):
    builders.publish(draft)
    client = sign_in("requester", "treasury", is_staff=True)
    for path in pages(draft):
        response = client.get(path, follow=True)
        assert (response.status_code, "Go to the chat" in response.text) == (403, True), path


def test_a_stranger_is_sent_to_sign_in(db):
    client = Client()
    to_login = client.get("/admin/agents/agent/").url
    assert client.get(to_login).url == "/accounts/login/?next=/admin/agents/agent/"


def test_a_deactivated_person_is_out_at_once(operator):
    builders.change(operator.user, is_active=False)
    assert operator.get("/admin/").status_code == 302


@pytest.mark.parametrize("role", sorted(ROLES))
def test_only_an_owner_changes_a_draft(sign_in, draft, role):
    other = sign_in("other", role)
    for page in ("change", "approvals", "delete"):
        assert other.post(page_of(draft, page), {"post": "yes"}).status_code == 403


def test_an_operator_in_the_owning_group_edits_the_draft(sign_in, draft):
    builders.change(draft, owner_group=builders.group("payables"))
    colleague = sign_in("colleague", "operators", "payables")
    submit(colleague.get(page_of(draft)), prompt="Pay on Fridays.")
    draft.refresh_from_db()
    assert draft.prompt == "Pay on Fridays."


def test_only_integrators_change_the_catalogue(operator, draft):
    tool = builders.tool("ledger.pay")
    rows = (draft.model, tool, tool.server)
    for path in (*map(page_of, rows), page_of(tool.server, "read_tools")):
        assert operator.post(path, {"effect": "read"}).status_code == 403


def test_navigation_shows_only_what_the_person_may_open(operator, administrator):
    assert "/admin/accounts/user/" in administrator.get("/admin/").text
    assert "/admin/accounts/user/" not in operator.get("/admin/").text


def test_nobody_edits_the_audit_log(administrator, draft):
    for page in ("change", "delete"):
        path = page_of(AuditEntry.objects.first(), page)
        assert administrator.post(path, {"post": "yes"}).status_code == 403


def test_history_is_for_reading(operator, draft):
    submit(operator.get(page_of(draft)), name="Settlements")
    assert "<del>Payments</del> → Settlements" in operator.get(page_of(draft, "history")).text
    assert operator.post(page_of(draft, "history")).status_code == 404
    assert operator.get("/admin/agents/agent/nonsense/history/").status_code == 404
