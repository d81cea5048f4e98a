"""A snapshot in words, for `agents/snapshot.html`."""

from typing import Any

from agents.models import CatalogueRule
from agents.rules.sign_off import Demand, Mode
from agents.snapshot import Snapshot, ToolPin
from mcp_servers.admin.tools import effect_badge
from mcp_servers.models import Effect, Tool


def snapshot_context(snapshot: Snapshot) -> dict[str, Any]:
    """Effects and catalogue rules are live, so they are shown as they are now."""
    on_its_servers = Tool.objects.filter(server__name__in={pin.server for pin in snapshot.tools})
    catalogue = {tool.key: tool for tool in on_its_servers.select_related("server")}
    tools = [(pin, catalogue[pin.key]) for pin in snapshot.tools]
    floors = CatalogueRule.objects.filter(tool__in=[tool for _pin, tool in tools])
    return {
        "snapshot": snapshot,
        "tool_rows": [
            (pin, effect_badge(tool), _demand(pin, tool).phrase()) for pin, tool in tools
        ],
        "catalogue_rules": floors.select_related("tool__server", "approvers", "escalate_to"),
    }


def _demand(pin: ToolPin, tool: Tool) -> Demand:
    if pin.approval:
        return pin.approval.demand
    return Demand(Mode.NONE if tool.effect == Effect.READ else Mode.BEFORE)
