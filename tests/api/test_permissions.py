"""Every management route, tried as each role and as a stranger."""

import pytest
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import resolve
from drf_spectacular.drainage import GENERATOR_STATS
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.validation import validate_schema

from agents.api import urls
from agents.models import LanguageModel, StopSwitch
from agents.reviews import request_publish
from agents.switches import set_stop_switch
from config.accounts.caller import Caller
from mcp_servers import api
from mcp_servers.models import McpServer
from tests.support import builders
from tests.support.business import add_kind, add_kind_with_all_parts
from tests.support.knowledge import add_base, add_document

ALL = {"owner", "operators", "publishers", "integrators", "auditors"}
READERS = ALL | {"treasury"}
OWNER, INTEGRATORS, PUBLISHERS = {"owner"}, {"integrators"}, {"publishers"}
AGENT = "/agents/payments"
BASE = "/knowledge-bases/policies"
KIND = "/object-kinds/entity"
OWNED = ("/agents", "/knowledge-bases", "/object-kinds")
RULE = {"tool": "ledger.pay", "mode": "deny"}


@pytest.fixture
def calls(draft):
    """Each call with a sound body, and who may make it."""
    builders.publish(draft)
    rule, floor = builders.add_rule(draft, "deny"), builders.add_rule(None, "deny")
    cap = draft.caps.create(tool=rule.tool, per_day=5)
    binding = draft.tool_bindings.get(tool=rule.tool)
    draft.tool_bindings.filter(tool__name="whoami").delete()
    review = f"/reviews/{request_publish(draft.pk, actor=Caller.of(draft.owner)).pk}"
    builders.draft_agent(draft.model, slug="spare", owner=draft.owner)
    builders.add_model("", name="spare")
    url = McpServer.objects.create(name="spare", url=rule.tool.server.url).url
    switch = set_stop_switch(
        StopSwitch.Scope.AGENT, "spare", reason="Audit", actor=builders.TRUSTED
    )
    base = add_base(owner=draft.owner)
    add_base("spare", owner=draft.owner)
    add_base("unbound", owner=draft.owner)
    knowledge = draft.knowledge_bindings.create(base=base)
    add_document(base, "rates.csv", "Lane,Rate\nMilan,11\n")
    held = add_document(base, "rates.csv", "Lane,Price\nMilan,12\n")
    revisions = f"{BASE}/revisions"
    read = rule.tool.server.tools.create(name="look", effect="read", input_schema={})
    lookup = {"tool": "ledger.pay", "lookup": "ledger.look", "facts": [{"name": "iban"}]}
    kind = add_kind_with_all_parts(draft, rule.tool)
    add_kind("spare", owner=draft.owner)
    source = {"tool": "ledger.list_accounts"}
    helper = {"description": "Checks", "prompt": "Check."}
    subagent = draft.subagents.create(name="checker", **helper)
    budget = draft.budgets.create(name="Payments", scope="agent", amount=9, measure="tokens")
    of_the_site = {"name": "All", "scope": "site", "amount": 9, "measure": "tokens"}
    tables = [
        ("/budgets", budget.pk, of_the_site, INTEGRATORS),
        (f"{AGENT}/subagents", subagent.pk, {"name": "new", **helper}, OWNER),
        ("/object-kinds", "spare", {"name": "new", "label": "New"}, OWNER),
        (f"{KIND}/grants", kind.grants.get().pk, {"group": "auditors", "all_values": True}, OWNER),
        (f"{AGENT}/scopes", kind.scopes.get().pk, {"kind": "spare", "codes": ["DE01"]}, OWNER),
        (
            f"{KIND}/declarations",
            kind.declarations.get().pk,
            {"tool": "ledger.balance", "path": "account"},
            OWNER | INTEGRATORS,
        ),
        ("/fact-lookups", builders.add_lookup(rule.tool, read).pk, lookup, INTEGRATORS),
        ("/knowledge-bases", "spare", {"name": "new"}, OWNER),
        (f"{AGENT}/knowledge", knowledge.pk, {"base": "unbound"}, OWNER),
        (
            "/agents",
            "spare",
            {"slug": "new", "name": "New", "prompt": "Hi", "model": "main"},
            OWNER,
        ),
        (f"{AGENT}/bindings", binding.pk, {"tool": "ledger.whoami"}, OWNER),
        (f"{AGENT}/rules", rule.pk, RULE, OWNER),
        (f"{AGENT}/caps", cap.pk, {"tool": "ledger.pay", "per_day": 3}, OWNER),
        ("/catalogue-rules", floor.pk, RULE, INTEGRATORS),
        ("/models", "spare", {"name": "new", "model": "openai/fake"}, INTEGRATORS),
        ("/servers", "spare", {"name": "new", "url": url}, INTEGRATORS),
    ]
    alert = draft.alerts.create(incident="errors", kind="errors", title="Runs are failing")
    redirect = {"to": "spare", "reason": "Outage"}
    accepted = {"tool": "pay", "reviewed_hash": rule.tool.offered_hash}
    reads = [f"{AGENT}/{page}" for page in ("draft", "versions", "versions/1", "bundle")]
    reads += ["/reviews", review, "/servers/ledger/tools", "/servers/ledger/tools/pay"]
    found = [("GET", path, b"", ALL) for path in (*reads, "/stop-switches")]
    for path, key, body, who in tables:
        found += [
            ("GET", path, b"", ALL),
            ("GET", f"{path}/{key}", b"", ALL),
            ("POST", path, body, who | ({"operators"} if path in OWNED else set())),
            ("PATCH", f"{path}/{key}", {}, who),
            ("DELETE", f"{path}/{key}", b"", who),
        ]
    return [
        *found,
        ("GET", f"{KIND}/values", b"", ALL),
        ("POST", f"{KIND}/values", {"values": [{"code": "US01"}]}, OWNER),
        ("POST", f"{KIND}/import", b"Code\nUS01", OWNER),
        ("POST", f"{KIND}/sync", b"", OWNER),
        ("POST", "/object-kinds/spare/sources", source, OWNER),
        ("PATCH", f"{KIND}/sources/{kind.source.pk}", source, OWNER),
        ("GET", revisions, b"", READERS),
        ("POST", f"{BASE}/search", {"query": "Milan"}, READERS),
        ("POST", f"{revisions}?name=policy.md", b"limit 500", OWNER),
        ("DELETE", f"{revisions}/{held.pk}", b"", OWNER),
        ("DELETE", f"{revisions}/{held.pk}/document", b"", OWNER),
        ("POST", f"{revisions}/{held.pk}/retry", b"", OWNER),
        ("POST", f"{revisions}/{held.pk}/accept", b"", OWNER),
        ("PATCH", "/servers/ledger/tools/pay", {"enabled": False}, INTEGRATORS),
        ("POST", "/servers/ledger/accept", accepted, INTEGRATORS),
        ("POST", "/servers/ledger/discover", b"", INTEGRATORS),
        ("POST", "/models/main/test", b"", INTEGRATORS),
        ("GET", "/models/main/redirect", b"", ALL),
        ("POST", "/models/main/redirect", redirect, INTEGRATORS | PUBLISHERS),
        ("DELETE", "/models/main/redirect", b"", INTEGRATORS | PUBLISHERS),
        ("POST", f"{AGENT}/publish", b"", PUBLISHERS),
        ("POST", f"{AGENT}/rollback", {"version": 1}, PUBLISHERS),
        ("POST", f"{AGENT}/versions/1/restore", b"", OWNER),
        ("POST", f"{AGENT}/reviews", b"", OWNER | PUBLISHERS),
        ("POST", f"{review}/approve", {"compared_with": 1}, PUBLISHERS),
        ("POST", f"{review}/reject", {"reason": "No"}, PUBLISHERS),
        ("POST", f"{review}/withdraw", b"", OWNER),
        ("GET", "/alerts", b"", ALL),
        ("GET", f"/budgets/{budget.pk}/use", b"", ALL),
        ("GET", "/usage", b"", READERS),
        ("POST", f"/alerts/{alert.pk}/close", b"", OWNER | PUBLISHERS | INTEGRATORS),
        ("POST", "/bundles", "its own bundle", OWNER),
        ("POST", "/stop-switches", {"scope": "all_writes", "reason": "Audit"}, None),
        ("POST", f"/stop-switches/{switch.pk}/lift", b"", None),
    ]


@pytest.mark.parametrize("role", [*sorted(ALL), "treasury"])
def test_each_role_makes_only_its_own_calls_and_sees_no_secret(rest, operator, calls, role):
    person = operator if role == "owner" else rest(f"{role}1", role)
    archive = operator.get(f"{AGENT}/bundle").content
    for method, path, body, who in calls:
        if who is None and role != "treasury":
            continue  # Who may set which switch has tests of its own.
        with transaction.atomic():
            response = person.call(
                method, path, archive if path == "/bundles" else body, if_match="*"
            )
            transaction.set_rollback(True)
        if role == "treasury" and method == "GET" and path in ("/agents", "/agents/spare"):
            assert response.status_code == (200 if path == "/agents" else 404)
        elif role in (who or ()):
            assert response.status_code < 300, (method, path, response.body)
        else:
            assert response.status_code == 403, (method, path, response.body)
        assert b"sk-stored" not in response.content
        assert b"t0ken-x" not in response.content


def test_the_table_holds_every_route_and_a_stranger_gets_into_none(calls):
    paths = [f"/api/v1{path}".partition("?")[0] for _, path, _, _ in calls]
    tried = {resolve(path).route.removeprefix("api/v1/") for path in paths}
    assert tried == {str(route.pattern) for route in (*urls.urlpatterns, *api.urlpatterns)}
    for method, path, _body, _who in calls:
        assert Client().generic(method, f"/api/v1{path}").status_code == 401, path


def test_a_person_without_a_role_sees_only_what_is_published_for_them(rest, draft):
    builders.publish(draft)
    builders.change(draft, name="Not yet public")
    builders.draft_agent(draft.model, slug="unpublished")
    builders.publish(builders.draft_agent(draft.model, slug="closed", open_to_everyone=False))
    requester = rest("requester")

    seen = {"slug": "payments", "name": "Payments", "description": ""}
    assert requester.get("/agents").body == {"results": [seen], "next": None}
    assert requester.get(AGENT).body == seen
    assert requester.get("/agents/closed").status_code == 404


def test_lists_make_as_many_queries_for_many_rows_as_for_one(rest, operator, draft):
    server, requester = McpServer.objects.get(), rest("requester")
    parts = [f"{AGENT}/{part}" for part in ("bindings", "rules", "caps", "versions")]
    paths = [
        "/agents",
        "/models",
        "/servers",
        "/servers/ledger/tools",
        "/catalogue-rules",
        "/reviews",
    ]

    def grow_and_count(numbers):
        for number in numbers:
            group = builders.person(f"approver{number}", f"group{number}").groups.get()
            tool = server.tools.create(name=f"tool{number}", input_schema={"type": "object"})
            McpServer.objects.create(name=f"server{number}", url=server.url)
            main = LanguageModel.objects.create(name=f"model{number}", model="openai/fake")
            other = builders.draft_agent(
                main, slug=f"a{number}", owner=draft.owner, owner_group=group
            )
            other.audience_groups.add(group)
            draft.tool_bindings.create(tool=tool, mode="before", approvers=group)
            draft.caps.create(tool=tool, per_day=1)
            for owner in (draft, None):
                builders.add_rule(owner, "before", key=tool.key, approvers=group.name)
            request_publish(builders.publish(other).agent_id, actor=Caller.of(draft.owner))
            builders.publish(draft)
        counts = []
        for person, path in [(requester, "/agents"), *((operator, p) for p in paths + parts)]:
            with CaptureQueriesContext(connection) as queries:
                assert len(person.get(path).body["results"]) >= len(numbers)
            counts.append((path, len(queries)))
        return counts

    assert grow_and_count([0]) == grow_and_count([1, 2, 3])


def test_the_schema_is_valid_and_is_made_without_warnings(db):
    GENERATOR_STATS.reset()
    schema = SchemaGenerator().get_schema(public=True)

    assert not GENERATOR_STATS
    validate_schema(schema)
    change = schema["paths"]["/api/v1/models/{name}"]["patch"]
    assert "If-Match" in [parameter["name"] for parameter in change["parameters"]]
    assert {"200", "412", "428"} <= change["responses"].keys()
    assert schema["components"]["schemas"]["LanguageModel"]["properties"]["api_key"]["writeOnly"]
    page = schema["paths"]["/api/v1/models"]["get"]["responses"]["200"]["content"]
    assert page["application/json"]["schema"] == {"$ref": "#/components/schemas/LanguageModelPage"}
