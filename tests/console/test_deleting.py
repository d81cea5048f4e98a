from agents.models import Agent, LanguageModel
from agents.reviews import request_publish, withdraw_request
from config.accounts.caller import Caller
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


def test_what_only_a_pending_review_uses_is_kept_until_it_closes(administrator, operator, draft):
    builders.person("approver1", "treasury")
    rule, first_model = builders.add_rule(draft, "before", approvers="treasury"), draft.model
    review = request_publish(draft.pk, actor=Caller.of(operator.user))
    rule.delete()
    draft.tool_bindings.all().delete()
    builders.change(draft, model=builders.add_model("", name="second"))
    rows = (first_model, McpServer.objects.get(), builders.group("treasury"), draft)

    for row in rows:
        assert "“Publish: Payments”, which waits for review" in delete(administrator, row).text

    withdraw_request(review.pk, actor=Caller.of(operator.user))
    assert administrator.get(page_of(review)).status_code == 200
    assert [delete(administrator, row).status_code for row in rows] == [302] * 4


def test_the_list_of_uses_is_short_and_names_no_conversation(administrator, operator, draft):
    for _ in range(15):
        builders.publish(draft)
    draft.sessions.create(user=operator.user, key="k", title="Salary of the director")

    page = delete(administrator, draft).text

    assert page.count("The published version payments v") == 10
    assert "and more of this kind" in page
    assert "Salary" not in page


def test_an_agent_that_was_only_rehearsed_can_be_deleted(operator, draft):
    draft.sessions.create(user=operator.user, key="k", title="Salary", rehearsal=True)
    assert "Salary" not in operator.get(page_of(draft, "delete")).text
    delete(operator, draft)
    assert not Agent.objects.exists()
