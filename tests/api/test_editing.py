from decimal import Decimal

import pytest

from agents.drafts import snapshot_draft
from agents.models import Agent, LanguageModel
from config.core.models import AuditEntry
from mcp_servers.models import McpServer
from tests.support import builders
from tests.support.api import at_once
from tests.support.ledger import Ledger

AGENT = "/agents/payments"


def test_an_agent_is_built_with_exact_numbers_and_audited_under_the_tokens_user(operator, draft):
    builders.group("treasury")
    made = operator.post("/agents", slug="bills", name="Bills", prompt="Pay.\r\nNow.", model="main")
    when = [{"field": "amount", "op": "gt", "value": Decimal("1234567890123456.78")}]
    operator.post("/agents/bills/bindings", tool="ledger.pay", mode="deny")
    rule = operator.post("/agents/bills/rules", tool="ledger.pay", when=when, approvers="treasury")
    limit = Decimal("9999999999999.99")
    cap = operator.post("/agents/bills/caps", tool="ledger.pay", field="amount", per_day=limit)

    assert (made.status_code, made.body["owner"], made.body["version"]) == (201, "operator", None)
    assert "more than 1,234,567,890,123,456.78" in rule.body["sentence"]
    assert operator.get(f"/agents/bills/caps/{cap.body['id']}").body["per_day"] == limit
    agent = Agent.objects.get(slug="bills")
    snapshot = snapshot_draft(agent)
    assert (snapshot.prompt, snapshot.tools[0].approval.mode) == ("Pay.\nNow.", "deny")
    assert snapshot.approval_rules[0].when[0].value == when[0]["value"]
    assert {entry.actor for entry in AuditEntry.objects.order_by("-number")[:4]} == {"operator"}
    assert agent.history.get().history_user == operator.user
    assert operator.get(f"{AGENT}/rules/{rule.body['id']}").status_code == 404


def test_a_write_needs_the_tag_of_what_is_stored_now(operator, draft):
    read = operator.get(AGENT)
    assert read["ETag"] == operator.get("/agents").body["results"][0]["etag"]
    assert operator.call("PATCH", AGENT, {"name": "Mine"}).status_code == 428
    assert operator.call("DELETE", AGENT).status_code == 428

    builders.change(draft, max_steps=7)
    draft.audience_groups.add(builders.group("finance"))
    stale = operator.patch(AGENT, read["ETag"], name="Mine")
    assert stale.status_code == operator.delete(AGENT, read["ETag"]).status_code == 412
    assert stale.body["differences"] == {"max_steps": 7, "audience_groups": ["finance"]}

    saved = operator.patch(AGENT, name="Mine", audience_groups=[])
    assert [saved.body[key] for key in ("name", "max_steps", "audience_groups")] == ["Mine", 7, []]
    assert saved["ETag"] == operator.get(AGENT)["ETag"]


def test_of_two_writes_with_one_tag_only_one_is_saved(agent, api):
    administrators = [api(name) for name in ("administrator1", "administrator2")]
    for client in administrators:
        builders.change(client.user, is_superuser=True)
    headers = {"If-Match": administrators[0].get(AGENT).headers["ETag"]}

    def rename(client):
        return lambda: client.patch(AGENT, json={"name": client.user.username}, headers=headers)

    assert sorted(r.status_code for r in at_once(*map(rename, administrators))) == [200, 412]


def test_what_was_read_can_be_sent_back_and_changes_nothing(rest, draft):
    administrator = rest("administrator", is_superuser=True)
    rule = builders.add_rule(draft, "deny")
    entries = AuditEntry.objects.count()
    for path in (AGENT, f"{AGENT}/rules/{rule.pk}", "/models/main", "/servers/ledger/tools/pay"):
        read = administrator.get(path)
        assert administrator.patch(path, **read.body).body == read.body
    assert AuditEntry.objects.count() == entries


def condition(**changes):
    return {"when": [{"field": "amount", "op": "gt", "value": 1} | changes]}


def test_bad_input_names_its_field_and_changes_nothing(rest, draft):
    administrator = rest("administrator", is_superuser=True)
    builders.person("requester")
    rule, floor = builders.add_rule(draft, "before"), builders.add_rule(None, "before")
    binding = draft.tool_bindings.get(tool=rule.tool)
    cap = draft.caps.create(tool=rule.tool, per_day=1)
    draft.tool_bindings.filter(tool__name="whoami").delete()
    faults = {
        AGENT: [
            *({"slug": "other"}, {"nmae": "x"}, {"version": 3}, {"name": "a\0"}, {"name": 5}),
            *({"temperature": "nan"}, {"temperature": 3}, {"max_steps": 10**30}, {"prompt": ""}),
            *({"prompt": "x" * 200_001}, {"model": "none"}, {"model": {}}, {"model": "a\0"}),
            *({"owner": "requester"}, {"owner": None}, {"audience_groups": ["none"]}),
        ],
        f"{AGENT}/rules/{rule.pk}": [
            *({"quorum": 2}, {"tool": "ledger.whoami"}, {"tool": ["x"]}, {"mode": "maybe"}),
            *(condition(value="ten"), condition(field="sum"), condition(op="eq", value="\0")),
            *({"when": "always"}, {"when": None}),
        ],
        f"{AGENT}/bindings/{binding.pk}": [{"tool": "ledger.balance"}, {"agent": "other"}],
        f"{AGENT}/caps/{cap.pk}": [
            *({"per_day": Decimal(n)} for n in ("1.5", "0.001", "-1", "1e20")),
            {"field": "sum"},
        ],
        f"/catalogue-rules/{floor.pk}": [{"mode": "none"}],
        "/models/main": [{"name": "other"}, {"api_key_env": "HOME"}, {"api_key": "a\nb"}],
        "/servers/ledger": [{"name": "other"}, {"url": "ftp://x"}, {"transport": "python"}],
        "/servers/ledger/tools/pay": [{"name": "other"}, {"input_schema": {}}],
    }
    entries = AuditEntry.objects.count()
    for path, bodies in faults.items():
        for body in bodies:
            refused = administrator.patch(path, **body)
            assert refused.status_code == 400, (path, str(body)[:80])
            assert refused.body["field"].partition(".")[0] in body
    for body in (b"{", b"[]", b'{"temperature": 1e-399}'):
        assert administrator.post("/agents", body).body["field"] == "body"
    assert len(administrator.post("/agents", slug="payments").body["problems"]) == 4
    assert administrator.post(f"{AGENT}/bindings", tool="ledger.pay").status_code == 400
    assert administrator.get(f"{AGENT}/rules?cursor=cD14").status_code == 400
    for path in (f"{AGENT}/rules/{10**30}", "/servers/ledger/tools/%00", f"/reviews/{10**30}"):
        assert administrator.get(path).status_code == 404
    assert AuditEntry.objects.count() == entries


@pytest.mark.parametrize(
    ("path", "table", "secret", "address"),
    [
        ("/models/main", LanguageModel, "api_key", "api_base"),
        ("/servers/ledger", McpServer, "token", "url"),
    ],
)
def test_a_stored_secret_never_follows_a_new_address(
    integrator, draft, path, table, secret, address
):
    with Ledger() as other:
        assert integrator.patch(path, **{address: other.url}).body["field"] == secret
        moved = integrator.patch(path, **{address: other.url, secret: "fresh-secret"})
        assert moved.body["stored_secrets"] == [secret]
        assert secret not in moved.body
        assert getattr(table.objects.get(), secret) == "fresh-secret"
        assert integrator.patch(path, **{secret: ""}).body["stored_secrets"] == []
    assert "fresh-secret" not in str(list(AuditEntry.objects.values_list("payload")))


def test_a_new_server_is_read_and_kept_even_if_it_does_not_answer(integrator, ledger):
    assert integrator.post("/servers", name="ledger", url=ledger.url).body["discovered_at"]
    assert integrator.get("/servers/ledger/tools/pay").body["effect"] == "unclassified"

    ledger.stop()
    assert integrator.post("/servers/ledger/discover").status_code == 503
    added = integrator.post("/servers", name="second", url=ledger.url)
    assert (added.status_code, "could not be read" in added.body["discovery_error"]) == (201, True)


def test_a_changed_definition_is_accepted_as_it_was_read(integrator, draft):
    builders.change(builders.tool("ledger.pay"), description="As it used to be.")
    assert integrator.post("/servers/ledger/discover").body["changed"] == ["pay"]
    seen = integrator.get("/servers/ledger/tools/pay").body["offered_hash"]

    accept = "/servers/ledger/accept"
    assert integrator.post(accept, tool="pay", reviewed_hash="other").status_code == 409
    accepted = integrator.post(accept, tool="pay", reviewed_hash=seen).body
    assert accepted["description"] == "Pay an amount to a payee."


def test_what_is_in_use_is_not_deleted_and_says_where(operator, integrator, draft):
    builders.publish(draft)
    for person, path in (
        (operator, AGENT),
        (integrator, "/models/main"),
        (integrator, "/servers/ledger"),
    ):
        refused = person.delete(path)
        assert (refused.status_code, refused.body["code"]) == (409, "in_use")
        assert any("payments v1" in use for use in refused.body["problems"])


def test_a_list_comes_in_pages(integrator):
    for name in "cab":
        builders.add_model("", name=name)
    first = integrator.get("/models?limit=2").body
    second = integrator.get(first["next"].partition("/api/v1")[2]).body
    assert [row["name"] for row in first["results"] + second["results"]] == ["a", "b", "c"]
    assert second["next"] is None
