"""What agents are connected to, as nodes and links. Another package adds its own kind of node:

SKILL = Kind(_("Skill"), _("Skills"), column=-2)

@adds_to_topology
def skills(graph):
    for binding in SkillBinding.objects.filter(agent__in=graph.agents):
        graph.link(graph.agent_node(binding.agent_id), Node(SKILL, ...))
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from agents.health import Checkup, Health
from agents.models import Agent, LanguageModel, StopSwitch, ToolBinding
from agents.models.version import PinnedTool
from config.core.console.base import page_of
from mcp_servers.models import McpServer, Tool

_WORST_FIRST = ("bad", "warn", "plain", "good")


@dataclass(frozen=True, eq=False)
class Kind:
    name: Any
    plural: Any
    column: int
    """Agents are at 0. Kinds may share a column."""


MODEL = Kind(gettext_lazy("Model"), gettext_lazy("Models"), -1)
AGENT = Kind(gettext_lazy("Agent"), gettext_lazy("Agents"), 0)
SERVER = Kind(gettext_lazy("Server"), gettext_lazy("Servers"), 1)
TOOL = Kind(gettext_lazy("Tool"), gettext_lazy("Tools"), 2)


@dataclass(frozen=True, slots=True)
class Node:
    kind: Kind
    path: str
    """Its page, which also tells it from others of its kind."""
    label: str = field(compare=False)
    health: Health = field(compare=False)


class Graph:
    """Of the agents' live versions, or of their drafts where asked or where nothing is live."""

    def __init__(self, agents: Sequence[Agent], *, drafts: bool, tools_per_server: int) -> None:
        self.agents, self.tools_per_server, self.checkup = agents, tools_per_server, Checkup()
        self.versions = {
            agent.pk: agent.current_version
            for agent in agents
            if agent.current_version and not drafts
        }
        self._agent_nodes = {agent.pk: self._as_node(agent) for agent in agents}
        self.neighbours: dict[Node, dict[Node, None]] = {n: {} for n in self._agent_nodes.values()}
        for contribute in _contributors:
            contribute(self)

    def agent_node(self, agent_id: int) -> Node:
        return self._agent_nodes[agent_id]

    def add(self, node: Node) -> None:
        self.neighbours.setdefault(node, {})

    def link(self, one: Node, other: Node) -> None:
        self.neighbours.setdefault(one, {})[other] = None
        self.neighbours.setdefault(other, {})[one] = None

    def model_node(self, model: LanguageModel) -> Node:
        return Node(MODEL, page_of(model), model.name, self.checkup.of_model(model))

    def server_node(self, server: McpServer) -> Node:
        return Node(SERVER, page_of(server), server.name, self.checkup.of_server(server))

    def _as_node(self, agent: Agent) -> Node:
        if self.checkup.is_stopped(StopSwitch.Scope.AGENT, agent.slug):
            health = Health("bad", _("Stopped"))
        elif version := self.versions.get(agent.pk):
            health = Health("good", _("Live v%d") % version.number)
        else:
            health = Health("plain", _("Draft"))
        return Node(AGENT, page_of(agent, "topology"), agent.name_and_slug, health)


Contributor = Callable[[Graph], None]
_contributors: list[Contributor] = []


def adds_to_topology(contributor: Contributor) -> Contributor:
    """It is called once for each picture, and makes a fixed number of queries."""
    _contributors.append(contributor)
    return contributor


@adds_to_topology
def _models(graph: Graph) -> None:
    used = {agent.pk: graph.versions.get(agent.pk, agent).model_id for agent in graph.agents}
    nodes = {m.pk: graph.model_node(m) for m in LanguageModel.objects.filter(pk__in=used.values())}
    for agent_id, model_id in used.items():
        graph.link(graph.agent_node(agent_id), nodes[model_id])


@adds_to_topology
def _servers_and_tools(graph: Graph) -> None:
    drafted = [agent for agent in graph.agents if agent.pk not in graph.versions]
    pinned = PinnedTool.objects.filter(version__in=graph.versions.values())
    uses = [
        *pinned.values_list("version__agent", "tool", "tool__server"),
        *ToolBinding.objects.filter(agent__in=drafted).values_list("agent", "tool", "tool__server"),
    ]
    tools = Tool.objects.filter(pk__in={tool_id for _agent, tool_id, _server in uses})
    by_server = defaultdict(list)
    for tool in tools.select_related("server").defer("description", "input_schema"):
        by_server[tool.server].append(tool)
    nodes = {server.pk: graph.server_node(server) for server in by_server}
    for agent_id, _tool, server_id in uses:
        graph.link(graph.agent_node(agent_id), nodes[server_id])
    for server, its_tools in by_server.items():
        for node in _tool_nodes(graph, server, its_tools):
            graph.link(nodes[server.pk], node)


def _tool_nodes(graph: Graph, server: McpServer, tools: list[Tool]) -> list[Node]:
    """Past the limit, the soundest tools become one node."""
    nodes = [Node(TOOL, page_of(tool), tool.name, graph.checkup.of_tool(tool)) for tool in tools]
    if len(nodes) <= graph.tools_per_server:
        return nodes
    nodes.sort(key=lambda node: _WORST_FIRST.index(node.health.tone))
    shown, rest = nodes[: graph.tools_per_server - 1], nodes[graph.tools_per_server - 1 :]
    health = Health("good", _("No problems"))
    if troubled := sum(node.health.tone != "good" for node in rest):
        text = ngettext("%d needs attention", "%d need attention", troubled)
        health = Health(rest[0].health.tone, text % troubled)
    path = reverse("admin:mcp_servers_tool_changelist", query={"server__id__exact": server.pk})
    return [*shown, Node(TOOL, path, _("%d more tools") % len(rest), health)]
