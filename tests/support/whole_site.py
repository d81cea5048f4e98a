"""One row of every kind, and every route of the console and the API with its address filled in."""

import re
from dataclasses import dataclass
from datetime import timedelta

from axes.models import AccessAttempt
from django.apps import apps
from django.urls import get_resolver
from django.utils import timezone

from agents.knowledge.documents import upload_document
from agents.models import EmbeddingHost, KnowledgeBase, StopSwitch, ToolRestriction, Webhook
from agents.reviews import request_publish
from config.accounts.caller import Caller
from config.accounts.models import ApiToken, RunWebhook, User
from config.accounts.sign_in_models import CompanyAccount, SecondFactor
from config.core.blobs import store_blob
from config.core.models import Notice
from mcp_servers.models import McpServer
from sessions.triggers.signing import new_secret
from skills.models import SkillSource
from tests.embedding.host import KEY, public_pem
from tests.support import builders
from tests.support.business import add_kind_with_all_parts
from tests.support.writes import add_run, add_write, sign


@dataclass(frozen=True)
class Route:
    name: str
    """A console route's name, or an API route's pattern."""
    path: str


def add_one_of_everything(owner, *, address):
    """The agent "payments", and all around it. `address` is a server of the test's own."""
    now = timezone.now()
    server = McpServer.objects.create(name="ledger", url=address)
    tool = server.tools.create(name="pay", effect="write", input_schema={"type": "object"})
    agent = builders.draft_agent(builders.add_model(address), server, owner=owner)
    builders.add_lookup(tool, server.tools.create(name="look", effect="read", input_schema={}))
    builders.add_rule(None, "before")
    builders.add_rule(agent, "before")
    agent.caps.create(tool=tool, per_day=5)
    agent.subagents.create(name="checker", description="Checks", prompt="Check.")
    agent.webhooks.create(url=address, secret="x" * 16)
    Webhook.objects.create(url=address, secret="x" * 16)
    agent.budgets.create(name="Payments", scope="agent", amount=10**9, measure="tokens")
    agent.alerts.create(incident="errors", kind="errors", title="Runs are failing")
    agent.components.create(name="hello", position=0, settings={"kind": "text", "text": "Hello"})
    builders.publish(agent)
    secret = new_secret()
    agent.triggers.create(name="Bills", kind="webhook", message="Go", acts_as=owner, secret=secret)
    EmbeddingHost.objects.create(name="erp", public_keys=public_pem(KEY))
    source = SkillSource.objects.create(name="source", url=address, owner=owner)
    skill = source.skills.create(name="close", version=1, digest="1")
    text = b"---\nname: close\ndescription: Close the month.\n---\nSteps."
    skill.files.create(path="SKILL.md", blob_id=store_blob(text))
    agent.skill_bindings.create(skill=skill)
    base = KnowledgeBase.objects.create(name="policies", owner=owner)
    upload_document(base, "policy.md", b"Limit 500", actor=Caller.of(owner))
    agent.knowledge_bindings.create(base=base)
    add_kind_with_all_parts(agent, tool)
    request_publish(agent.pk, actor=Caller.of(owner))
    run = add_run(agent, "requester")
    ToolRestriction.objects.create(tool=tool)
    agent.access_requests.create(requester=run.user, title="Payments", reason="Month end")
    sign(add_write(run), "approver", "treasury")
    add_write(run, state="pending", sent_at=None, asked_at=now, expires_at=now + timedelta(1))
    run.compactions.create(session=run.session, state="failed", due_at=None)
    draft = {"finding": "They read first.", "for_requesters": "Name it.", "for_approvers": ""}
    agent.practices.create(kind="first_time", tools=[tool.key], evidence=[], draft=draft)
    agent.findings.create(run=run, outcome="disliked")
    agent.eval_cases.create(data={"input": "Pay Acme"})
    live = agent.versions.first()
    evaluation = agent.evaluations.create(content=live.content, tiers=["core"], due_at=None)
    evaluation.results.create(case=agent.eval_cases.first())
    ended = {"standing": "refused", "state": "done", "due_at": None, "max_evaluations": 8}
    agent.proposals.create(version=live, started_by=run.user, **ended)
    StopSwitch.objects.create(scope="tool", target=tool.key, reason="Checking")
    Notice.objects.create(key="1", channel="webhook", address=address, state="failed")
    AccessAttempt.objects.create(username="x", ip_address="127.0.0.1", failures_since_start=1)
    CompanyAccount.objects.create(issuer="https://id.invalid", subject="1", seen_at=timezone.now())
    SecondFactor.objects.create(user=builders.person("requester"), confirmed_at=timezone.now())
    ApiToken.objects.create(user=builders.person("requester"), digest="1")
    robot = builders.person("robot", is_service_account=True)
    RunWebhook.objects.create(user=robot, url=f"{address}/planted", secret="planted")
    return agent


def routes(prefix):
    return [Route(name or pattern, "/" + _filled(pattern)) for pattern, name in _all(prefix)]


def _all(prefix, patterns=None, above=""):
    for each in get_resolver().url_patterns if patterns is None else patterns:
        pattern = above + str(each.pattern)
        if hasattr(each, "url_patterns"):
            yield from _all(prefix, each.url_patterns, pattern)
        elif (
            pattern.startswith(prefix)
            and "(?P" not in pattern
            and not pattern.endswith("object_id>/")
        ):
            yield pattern, each.name


def path_values(template):
    """For a path of the OpenAPI schema."""
    return {
        match[1]: str(_value(match[1], template[: match.start()].split("/")[-2], template))
        for match in re.finditer(r"\{(\w+)\}", template)
    }


def _filled(pattern):
    def value(match):
        before = pattern[: match.start()].rstrip("/").rpartition("/")[2]
        return str(_value(match[1], before, pattern))

    return re.sub(r"<\w+:(\w+)>", value, pattern)


def _value(parameter, before, pattern):
    if pattern.startswith("admin/agents/webhook/"):
        return Webhook.objects.get(agent=None).pk
    if pattern.startswith("admin/accounts/serviceaccount/"):
        return User.objects.get(is_service_account=True).pk
    if parameter in ("pk", "object_id"):
        return _first(".".join(pattern.split("/")[1:3]))
    if pattern.startswith("admin/skills/") and parameter == "file_id":
        return _first("skills.skillfile")
    if label := _LABELS.get(parameter) or _LABELS.get(before):
        return _first(label)
    return "retry" if parameter == "verb" else _NAMES.get(before, 1)


def _first(label):
    row = apps.get_model(label)._base_manager.order_by("pk").first()
    return row.pk if row else 1


_NAMES = {
    "agents": "payments",
    "models": "main",
    "servers": "ledger",
    "tools": "pay",
    "skill-sources": "source",
    "knowledge-bases": "policies",
    "object-kinds": "entity",
}
_LABELS = {
    "access-requests": "agents.accessrequest",
    "tool-restrictions": "agents.toolrestriction",
    "people": "accounts.user",
    "bindings": "agents.toolbinding",
    "rules": "agents.approvalrule",
    "caps": "agents.cap",
    "subagents": "agents.subagent",
    "catalogue-rules": "agents.cataloguerule",
    "fact-lookups": "mcp_servers.factlookup",
    "reviews": "agents.reviewrequest",
    "stop-switches": "agents.stopswitch",
    "webhooks": "agents.webhook",
    "alerts": "agents.alert",
    "budgets": "agents.budget",
    "triggers": "agent_sessions.trigger",
    "practices": "evolution.practice",
    "finding_id": "evolution.finding",
    "case_id": "evolution.evalcase",
    "evaluation_id": "evolution.evaluation",
    "proposal_id": "evolution.proposal",
    "result_id": "evolution.caseresult",
    "knowledge": "agents.knowledgebinding",
    "skills": "agents.skillbinding",
    "scopes": "agents.agentscope",
    "declarations": "agents.declaration",
    "grants": "agents.objectgrant",
    "sources": "agents.valuesource",
    "kind_id": "agents.objectkind",
    "value_id": "agents.objectvalue",
    "skill_id": "skills.skill",
    "run_id": "agent_sessions.run",
    "call_id": "agent_sessions.toolcall",
    "batch_id": "agent_sessions.toolcall",
    "revision_id": "agents.revision",
    "file_id": "agent_sessions.run",  # Any UUID that is no file of the caller's.
}
