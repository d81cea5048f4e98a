"""Times the console's lists against a real server: `uv run pytest tests/bench/console.py -s`."""

import statistics
from datetime import timedelta

import httpx
import psutil
import pytest
from django.db import transaction
from django.db.models import OuterRef, Subquery
from django.test import Client
from django.utils import timezone

from agents.drafts import snapshot_drafts
from agents.models import Agent, AgentVersion, ApprovalRule, ToolBinding
from agents.models.version import PinnedTool
from config.core.installation import renew_live_stamp
from mcp_servers.models import McpServer
from sessions.models import Run, Session, ToolCall
from tests.support.builders import add_model, group, person
from tests.support.writes import a_write

SERVERS, TOOLS_PER_SERVER, TOOLS_PER_AGENT, RULES_PER_AGENT, RUNS_PER_AGENT = 10, 20, 10, 3, 70
REQUESTS = 15
FIELDS = ("payee", "account", "currency", "reference", "invoice", "entity", "memo", "amount")
SCHEMA = {
    "type": "object",
    "properties": {name: {"type": "string", "description": f"The {name}."} for name in FIELDS},
}
PAGES = {
    "home": "/admin/",
    "agents": "/admin/agents/agent/",
    "agents, searched": "/admin/agents/agent/?q=agent+0",
    "topology": "/admin/topology/",
    "models": "/admin/agents/languagemodel/",
    "servers": "/admin/mcp_servers/mcpserver/",
    "tools": "/admin/mcp_servers/tool/",
    "groups": "/admin/auth/group/",
    "stop switches": "/admin/agents/stopswitch/",
    "copy an agent": "/admin/agents/agent/add/copy/",
}


def add_tools():
    for number in range(SERVERS):
        server = McpServer.objects.create(name=f"s{number}", transport="python")
        for name in range(TOOLS_PER_SERVER):
            yield server.tools.create(name=f"t{name}", effect="write", input_schema=SCHEMA)


def add_agents(count, owner):
    tools, treasury = list(add_tools()), group("treasury")
    shared = {"model": add_model("http://model.invalid/v1"), "prompt": "Pay with care. " * 200}
    agents = Agent.objects.bulk_create(
        Agent(name=f"Agent {n:04}", slug=f"a{n}", owner=owner, **shared) for n in range(count)
    )
    bindings = ToolBinding.objects.bulk_create(
        ToolBinding(agent=agent, tool=tools[(agent.pk * 7 + n * 3) % len(tools)])
        for agent in agents
        for n in range(TOOLS_PER_AGENT)
    )
    ApprovalRule.objects.bulk_create(
        ApprovalRule(
            agent=binding.agent,
            tool=binding.tool,
            approvers=treasury,
            conditions=[{"field": "amount", "op": "gt", "value": 1000 * n}],
        )
        for binding in bindings[::TOOLS_PER_AGENT]
        for n in range(RULES_PER_AGENT)
    )
    made = AgentVersion.objects.bulk_create(
        AgentVersion(
            agent_id=pk, number=1, content=s.model_dump(), digest=s.digest, model=shared["model"]
        )
        for pk, s in snapshot_drafts(agents).items()
    )
    versions = {version.agent_id: version for version in made}
    PinnedTool.objects.bulk_create(
        PinnedTool(version=versions[binding.agent_id], tool=binding.tool) for binding in bindings
    )
    its_version = AgentVersion.objects.filter(agent=OuterRef("pk")).values("pk")
    Agent.objects.update(current_version=Subquery(its_version))
    return made


def add_week_of_runs(version, people):
    """Each run makes a write. One agent in ten has an approval waiting."""
    now = timezone.now()
    sessions = Session.objects.bulk_create(
        Session(user=user, agent_id=version.agent_id, key="k") for user in people
    )
    runs = Run.objects.bulk_create(
        Run(
            session=sessions[n % len(people)],
            user=people[n % len(people)],
            version=version,
            message_id=str(n),
            status="completed" if n % 20 else "failed",
            started_at=now - timedelta(days=7) * n / RUNS_PER_AGENT,
            deadline_at=now,
        )
        for n in range(RUNS_PER_AGENT)
    )
    calls = [a_write(run) for run in runs]
    if version.pk % 10 == 0:
        calls[0] = a_write(runs[0], state="pending", asked_at=now, expires_at=now + timedelta(1))
    ToolCall.objects.bulk_create(calls)


@pytest.mark.timeout(900)
@pytest.mark.parametrize("count", [10, 1000])
def test_the_lists(server, count):
    viewer = person("administrator", is_superuser=True)  # Owns every agent: the most to show.
    with transaction.atomic():
        people = [person(f"requester{number}") for number in range(10)]
        for version in add_agents(count, viewer):
            add_week_of_runs(version, people)
        renew_live_stamp()
    (signed_in := Client()).force_login(viewer, "config.accounts.roles.RoleBackend")
    cookies = {name: cookie.value for name, cookie in signed_in.cookies.items()}
    process = psutil.Process(server.process.pid)
    print(f"\n{count} agents; {psutil.cpu_count()} cores, load {psutil.getloadavg()[0]:.1f}")
    with httpx.Client(base_url=server.url, cookies=cookies, timeout=60, trust_env=False) as client:
        for name, path in PAGES.items():
            client.get(path).raise_for_status()
            cpu_before = sum(process.cpu_times()[:2])
            answers = [client.get(path).raise_for_status() for _ in range(REQUESTS)]
            cpu = (sum(process.cpu_times()[:2]) - cpu_before) * 1000 / REQUESTS
            times = [answer.elapsed.total_seconds() * 1000 for answer in answers]
            median, slowest = statistics.median(times), max(times)
            print(
                f"{name:18} median {median:4.0f} ms, slowest {slowest:4.0f} ms, CPU {cpu:4.0f} ms"
            )
