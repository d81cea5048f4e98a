"""The version to compare a tool with, when the live one does not have it."""

from collections.abc import Callable, Sequence

from django.db.models import Q, TextField
from django.db.models.functions import Cast

from agents.models import Agent, PinnedTool
from agents.snapshot import Snapshot
from config.core import audit
from mcp_servers.models import Tool


def _live_order(agent: Agent) -> Callable[[int], tuple[int, int]]:
    """Sorts the numbers of versions by when each last went live."""
    # Rollbacks make versions live out of order, and only the audit log has that order.
    moves = audit.entries_of(agent, "agent.published", "agent.rolled_back")
    went_live = {move.payload["after"]: move.number for move in moves if move.payload}
    return lambda number: (went_live.get(number, 0), number)


def last_live_with(tools: Sequence[Tool], agent: Agent) -> dict[str, Snapshot]:
    order = _live_order(agent)
    pins = PinnedTool.objects.filter(version__agent=agent, tool__in=tools)
    pairs = pins.values_list("tool_id", "version__number")
    latest = dict(sorted(pairs, key=lambda pair: order(pair[1])))
    snapshots = {v.number: v.snapshot for v in agent.versions.filter(number__in=latest.values())}
    return {tool.key: snapshots[latest[tool.pk]] for tool in tools if tool.pk in latest}


def last_in_reach(old: Snapshot | None, new: Snapshot, agent: Agent | None) -> dict[str, Snapshot]:
    """For each tool that `new` reaches, the last live version that reached it too."""
    if old is None:
        return {}
    found = {key: old for key in new.reachable_tools if key in old.reachable_tools}
    if agent and (absent := set(new.reachable_tools) - found.keys()):
        # Only a version with one of these tools, or with a sub-agent, is worth reading.
        may_reach = Q(tools__in=Tool.objects.by_key(absent).values()) | Q(text__contains='"agent"')
        versions = agent.versions.alias(text=Cast("content", TextField())).filter(may_reach)
        numbers = set(versions.values_list("number", flat=True))
        for number in sorted(numbers, key=_live_order(agent), reverse=True):
            snapshot = agent.versions.get(number=number).snapshot
            found |= dict.fromkeys(absent.intersection(snapshot.reachable_tools), snapshot)
            if not (absent := absent - found.keys()):
                break
    return found
