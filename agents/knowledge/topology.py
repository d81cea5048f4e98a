"""Knowledge bases in the topology."""

from django.db.models import Count, Q
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from agents.health import Health
from agents.models import AgentVersion, KnowledgeBase, KnowledgeBinding
from agents.topology import Graph, Kind, Node, adds_to_topology
from config.core.console.base import page_of

KNOWLEDGE = Kind(gettext_lazy("Knowledge base"), gettext_lazy("Knowledge bases"), -1)


@adds_to_topology
def _bases(graph: Graph) -> None:
    drafted = [agent for agent in graph.agents if agent.pk not in graph.versions]
    uses = list(
        KnowledgeBinding.objects.filter(agent__in=drafted).values_list("agent", "base__name")
    )
    versions = AgentVersion.objects.filter(pk__in=[each.pk for each in graph.versions.values()])
    for agent_id, content in versions.values_list("agent", "content"):
        uses += [(agent_id, pin["name"]) for pin in content.get("knowledge", ())]
    failing = Count("documents", filter=Q(documents__revisions__error__gt=""), distinct=True)
    bases = KnowledgeBase.objects.filter(name__in={name for _agent, name in uses})
    nodes = {
        base.name: Node(KNOWLEDGE, page_of(base, "documents"), base.name, _health(base.failing))
        for base in bases.annotate(failing=failing)
    }
    for agent_id, name in uses:
        if name in nodes:
            graph.link(graph.agent_node(agent_id), nodes[name])


def _health(failing: int) -> Health:
    if failing:
        return Health("warn", ngettext("%d file failed", "%d files failed", failing) % failing)
    return Health("good", _("No problems"))
