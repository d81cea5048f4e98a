"""Saving an integrator's settings for a tool. Marking it as a read lets every call through."""

from collections.abc import Callable

from django.db import transaction

from config.accounts.caller import Caller
from config.accounts.roles import INTEGRATORS
from mcp_servers.models import Effect, Tool
from mcp_servers.python.toolkits import declared_effect

Hold = Callable[[Tool, Caller], bool]

_holds: list[Hold] = []


def may_hold_back_reads(hold: Hold) -> Hold:
    """Register a function that says whether it has put this change up for review instead."""
    _holds.append(hold)
    return hold


@transaction.atomic
def save_tool(tool: Tool, *, actor: Caller) -> bool:
    """Save it. True if its effect stays as it was until a second person has reviewed the change."""
    actor.require_role(INTEGRATORS)
    stored = Tool.objects.select_for_update(no_key=True).order_by().get(pk=tool.pk)
    becomes_read = tool.effect == Effect.READ and stored.effect != Effect.READ
    is_ours_to_set = declared_effect(stored) is None
    is_held = becomes_read and is_ours_to_set and any(hold(stored, actor) for hold in _holds)
    if is_held:
        tool.effect = stored.effect
    tool.save()
    return is_held
