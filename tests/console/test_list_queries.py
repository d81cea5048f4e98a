"""No list in the console makes more queries when it has more rows."""

from datetime import timedelta

from axes.models import AccessAttempt
from django.contrib import admin
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from agents.models import (
    ApprovalRule,
    Cap,
    EmbeddingHost,
    KnowledgeBase,
    ObjectKind,
    StopSwitch,
    ToolRestriction,
    Webhook,
)
from agents.reviews import request_publish
from config.accounts.caller import Caller
from config.accounts.models import ApiToken
from config.accounts.sign_in_models import CompanyAccount, SecondFactor
from config.core.console.base import page_of
from config.core.identity import create_signing_key
from config.core.installation import renew_live_stamp
from config.core.models import Notice
from mcp_servers.models import McpServer
from sessions.models import CompactTask
from sessions.outcomes.summaries import summarise_runs
from skills.models import SkillSource
from tests.embedding.host import KEY, public_pem
from tests.support import builders
from tests.support.writes import add_run, add_write, sign


def add_one_of_everything(number, viewer, shared_agent):
    name, now = f"n{number}", timezone.now()
    person = builders.person(name, name, "operators")
    server = McpServer.objects.create(name=name, url="http://x.invalid/", discovery_error="Down.")
    tool = server.tools.create(name="pay", effect="write", input_schema={"type": "object"})
    model = builders.add_model("http://model.invalid/v1", name)
    agent = builders.draft_agent(model, server, slug=name, owner=viewer)
    agent.audience_groups.add(builders.group(name))
    builders.change(agent, owner_group=builders.group(name))
    builders.add_rule(None, "before", key=tool.key, approvers=name)
    shared_agent.tool_bindings.create(tool=tool)
    for each in (agent, shared_agent):
        builders.add_rule(each, "before", key=tool.key, approvers=name)
        each.caps.create(tool=tool, per_day=5)
        builders.publish(each)
    request_publish(builders.change(agent, prompt="Changed.").pk, actor=Caller.of(person))
    builders.change(tool, changed_definition={"description": "New.", "input_schema": {}})
    run = add_run(agent, name)
    sign(add_write(run), name, name)
    add_write(run, state="pending", sent_at=None, asked_at=now, expires_at=now + timedelta(1))
    add_run(agent, name, status="failed", failed_model=name, stopped_at=now)
    source = SkillSource.objects.create(name=name, url="https://git.invalid/a", owner=person)
    source.skills.create(name=name, version=1, digest=name)
    ObjectKind.objects.create(name=name, label=name, owner=person)
    read = server.tools.create(name="look", effect="read", input_schema={"type": "object"})
    tool.fact_lookups.create(lookup=read, facts=[{"name": "balance"}])
    CompactTask.objects.create(session=run.session, run=run, state="failed", due_at=None)
    summarise_runs()
    KnowledgeBase.objects.create(name=name, owner=person)
    StopSwitch.objects.create(scope="agent", target=name, reason="Checking")
    Notice.objects.create(key=name, channel="email", address="a@example.com", state="failed")
    AccessAttempt.objects.create(username=name, ip_address="127.0.0.1", failures_since_start=1)
    CompanyAccount.objects.create(
        issuer="https://id.invalid", subject=name, user=person, seen_at=now
    )
    SecondFactor.objects.create(user=person, confirmed_at=now)
    for each in (agent, shared_agent):
        each.alerts.create(incident=f"{name}/{each.pk}", kind="errors", title="Runs are failing")
    Webhook.objects.create(url="https://hooks.invalid/", secret="x" * 16)
    ToolRestriction.objects.create(tool=tool).people.add(person)
    agent.access_requests.create(requester=person, title=name, reason="Month end")
    agent.budgets.create(name=name, scope="user", user=person, amount=100, measure="tokens")
    create_signing_key()
    host = EmbeddingHost.objects.create(name=name, public_keys=public_pem(KEY))
    host.groups.add(builders.group(name))
    ApiToken.objects.create(user=person, name=name, digest=name, issued_by=person)
    builders.person(f"robot-{name}", is_service_account=True, approver_group=builders.group(name))


def changelists():
    """Rules and caps have no list of their own: they are on their agent's Approvals tab."""
    return {
        model: reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist")
        for model in admin.site._registry
        if model not in (ApprovalRule, Cap)
    }


def count_queries(client, path):
    renew_live_stamp()  # So that no cache hides a query for each row.
    with CaptureQueriesContext(connection) as queries:
        assert client.get(path).status_code == 200, path
    return len(queries)


def test_no_list_makes_a_query_for_each_row(administrator, draft):
    def grow_and_count(numbers):
        for number in numbers:
            add_one_of_everything(number, administrator.user, draft)
        return {path: count_queries(administrator, path) for path in paths}

    lists = changelists()
    names = ("change", "versions", "topology", "history")
    tabs = [page_of(draft, name) for name in names]
    paths = ["/admin/", "/admin/topology/", *lists.values(), *tabs]

    few, more = grow_and_count(range(2)), grow_and_count(range(2, 5))

    assert [model for model in lists if model._default_manager.count() < 5] == []
    assert {path: (few[path], more[path]) for path in paths if more[path] > few[path]} == {}


def test_the_list_tells_drafts_that_differ_from_those_that_do_not(operator, draft):
    other = builders.draft_agent(draft.model, builders.tool("ledger.pay").server, slug="other")
    builders.add_rule(draft, "before")
    builders.publish(draft)
    builders.publish(other)
    builders.add_rule(other, "deny")

    rows = operator.get("/admin/agents/agent/").context["cl"].result_list

    differs = {agent.slug: "Draft differs" in agent.standing.badges for agent in rows}
    assert differs == {"other": True, "payments": False}
