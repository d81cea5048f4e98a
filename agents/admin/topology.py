"""The topology of one agent, and of the whole site a page of agents at a time."""

from django import forms
from django.core.paginator import Paginator
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from agents.admin.pages import agent_page, render_agent_page
from agents.admin.tabs import Section, Tab
from agents.admin.topology_layout import draw
from agents.models import Agent, LanguageModel, ToolBinding
from agents.models.version import PinnedTool
from agents.topology import Graph
from config.core.console.base import render_page
from config.core.console.pages import console_page
from mcp_servers.models import McpServer

AGENTS_PER_PAGE = 15
TOOLS_PER_SERVER_OF_SITE = 4
TOOLS_PER_SERVER_OF_AGENT = 30

_IS_DRAFT = Q(current_version=None)


class Filters(forms.Form):
    q = forms.CharField(label=_("Agent"), required=False, max_length=200)
    model = forms.ModelChoiceField(
        LanguageModel.objects.all(), label=_("Model"), required=False, empty_label=_("Any")
    )
    server = forms.ModelChoiceField(
        McpServer.objects.all(), label=_("Server"), required=False, empty_label=_("Any")
    )

    def narrow(self, agents: QuerySet[Agent]) -> QuerySet[Agent]:
        """By what the picture shows of each: its live version, or else its draft."""
        if not self.is_valid():
            return agents.none()
        if words := self.cleaned_data["q"]:
            agents = agents.filter(Q(name__icontains=words) | Q(slug__icontains=words))
        if model := self.cleaned_data["model"]:
            agents = agents.filter(Q(current_version__model=model) | _IS_DRAFT & Q(model=model))
        if server := self.cleaned_data["server"]:
            pinned = PinnedTool.objects.filter(tool__server=server).values("version")
            bound = ToolBinding.objects.filter(tool__server=server).values("agent")
            agents = agents.filter(Q(current_version__in=pinned) | _IS_DRAFT & Q(pk__in=bound))
        return agents


@agent_page("topology", "topology", tab=Tab(Section.MONITOR, _("Topology"), 20))
def of_agent(request: HttpRequest, agent: Agent) -> HttpResponse:
    shows_draft = "draft" in request.GET or agent.current_version_id is None
    graph = Graph([agent], drafts=shows_draft, tools_per_server=TOOLS_PER_SERVER_OF_AGENT)
    context = {"picture": draw(graph), "shows_draft": shows_draft}
    return render_agent_page(request, agent, "agents/topology.html", context)


@console_page("topology/", "topology")
def of_site(request: HttpRequest) -> HttpResponse:
    filters = Filters(request.GET)
    agents = Agent.objects.select_related("current_version")
    agents = agents.defer("prompt", "standing_notes", "current_version__content")
    page = Paginator(filters.narrow(agents), AGENTS_PER_PAGE).get_page(request.GET.get("page"))
    graph = Graph(list(page), drafts=False, tools_per_server=TOOLS_PER_SERVER_OF_SITE)
    if page.number == 1 and not filters.has_changed():
        _add_unused(graph)
    context = {
        "title": _("Topology"),
        "filters": filters,
        "page": page,
        "picture": draw(graph) if graph.neighbours else None,
    }
    return render_page(request, "agents/topology_of_site.html", context)


def _add_unused(graph: Graph) -> None:
    """No page of agents would ever show these."""
    live, drafts = Agent.objects.exclude(_IS_DRAFT), Agent.objects.filter(_IS_DRAFT)
    models = LanguageModel.objects.exclude(pk__in=live.values("current_version__model"))
    for model in models.exclude(pk__in=drafts.values("model")):
        graph.add(graph.model_node(model))
    pinned = PinnedTool.objects.filter(version__in=live.values("current_version"))
    bound = ToolBinding.objects.filter(agent__current_version=None)
    servers = McpServer.objects.exclude(pk__in=pinned.values("tool__server"))
    for server in servers.exclude(pk__in=bound.values("tool__server")):
        graph.add(graph.server_node(server))
