from agents.models import Agent, LanguageModel
from config.core.console.base import page_of
from mcp_servers.models import McpServer
from tests.console.forms import submit
from tests.support import builders


def delete(client, row):
    return client.post(page_of(row, "delete"), {"post": "yes"})


def test_what_was_never_published_can_be_deleted(operator, integrator, draft):
    server = McpServer.objects.get()
    assert "payments: ledger.pay" in delete(integrator, server).text

    delete(operator, draft)
    delete(integrator, server)
    delete(integrator, draft.model)

    assert not any(table.objects.exists() for table in (Agent, McpServer, LanguageModel))


def test_what_only_a_version_uses_cannot_be_deleted(administrator, draft):
    builders.person("approver1", "treasury")
    rule = builders.add_rule(draft, "before", approvers="treasury")
    builders.publish(draft)
    first_model = draft.model
    rule.delete()
    draft.tool_bindings.all().delete()
    builders.change(draft, model=builders.add_model("", name="second"))

    for row in (draft, first_model, McpServer.objects.get(), builders.group("treasury")):
        page = delete(administrator, row).text
        assert "is in use, so it cannot be deleted" in page
        assert "payments v1" in page
        row.refresh_from_db()


def test_names_that_versions_refer_to_are_final(administrator, draft):
    names = [(draft.model, "name"), (McpServer.objects.get(), "name"), (draft, "slug")]
    for row, field in (*names, (builders.group("treasury"), "name")):
        before = getattr(row, field)
        assert submit(administrator.get(page_of(row)), {field: "renamed"}).status_code == 302
        row.refresh_from_db()
        assert getattr(row, field) == before
