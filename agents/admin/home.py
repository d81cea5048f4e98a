"""The home page's way from an empty installation to a first chat, and its list of agents."""

from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext as _

from agents.admin.state import chat_path, state_badges
from agents.llm.offers import USUAL_PROVIDERS
from agents.models import Agent, LanguageModel
from config.accounts.caller import Caller
from config.accounts.roles import INTEGRATORS, OPERATORS, PUBLISHERS
from config.core.console.base import page_of
from config.core.console.home import home_panel
from mcp_servers.models import Effect, McpServer, Tool

AGENTS_SHOWN = 10


@dataclass
class Step:
    title: str
    text: str
    path: str
    role: str
    is_done: bool


def _steps() -> list[Step]:
    agent = Agent.objects.order_by("-updated_at").first()
    server = McpServer.objects.first()
    return [
        Step(
            _("Add a model"),
            _("The language model that your agents think with."),
            reverse("admin:agents_languagemodel_add"),
            INTEGRATORS,
            LanguageModel.objects.exists(),
        ),
        Step(
            _("Set the tools' effects") if server else _("Add an MCP server"),
            _("It gives agents their tools. You say which of them only read and which write."),
            page_of(server) if server else reverse("admin:mcp_servers_mcpserver_add"),
            INTEGRATORS,
            Tool.objects.exclude(effect=Effect.UNCLASSIFIED).exists(),
        ),
        Step(
            _("Build an agent"),
            _("Write its instructions, tick its tools and choose who can use it."),
            reverse("admin:agents_agent_add"),
            OPERATORS,
            agent is not None,
        ),
        Step(
            _("Publish it"),
            _("Review the draft and make it live. Then people can chat with it."),
            page_of(agent, "publish") if agent else "",
            PUBLISHERS,
            False,
        ),
    ]


@home_panel("agents/home_steps.html", order=10)
def first_steps(request: HttpRequest) -> dict[str, Any] | None:
    if Agent.objects.exclude(current_version=None).exists():
        return None
    steps = _steps()
    # An agent needs no tools, so the next step is the one after the last that is done.
    done = [number for number, step in enumerate(steps, start=1) if step.is_done]
    upcoming = steps[max(done) if steps[0].is_done else 0]
    caller = Caller.of(request.user)
    return {
        "steps": [(step, caller.has_role(step.role)) for step in steps],
        "upcoming": upcoming,
        "key_variables": () if steps[0].is_done else USUAL_PROVIDERS,
    }


@home_panel("agents/home_agents.html", order=50)
def recent_agents(request: HttpRequest) -> dict[str, Any] | None:
    caller = Caller.of(request.user)
    agents = Agent.objects.select_related("current_version", "model").order_by("-updated_at")
    rows = [(one, state_badges(one), chat_path(one, caller)) for one in agents[:AGENTS_SHOWN]]
    return {"rows": rows} if rows else None
