"""What an agent lets through by way of its sub-agents."""

from collections.abc import Iterator, Mapping

from django.utils.translation import gettext as _

from agents.loosening.policy import Policy, loosenings_of_tool
from agents.rules.sign_off import Demand, Mode
from agents.snapshot import Snapshot
from agents.subagents.pins import pinned_snapshot
from mcp_servers.models import Effect


def loosenings_for_subagents(
    key: str, old: Snapshot, new: Snapshot, effects: Mapping[str, str]
) -> Iterator[str]:
    """The tool's effect does not make up for a lost rule: a sub-agent may overrule it."""
    if key in new.delegated_tools:
        yield from loosenings_of_tool(key, Policy.explicit(old, key), Policy.explicit(new, key))
    elif key in old.delegated_tools:
        direct = Policy.of(new, key, effects.get(key, Effect.UNCLASSIFIED))
        yield from loosenings_of_tool(key, Policy.explicit(old, key), direct)


def loosenings_through_subagents(
    old: Snapshot | None, new: Snapshot, effects: Mapping[str, str]
) -> Iterator[tuple[str, str]]:
    """Each published one against the version pinned before, or else against the tools' effects."""
    earlier = {pin.agent: pin for pin in old.subagents} if old else {}
    for pin in {pin.agent: pin for pin in new.subagents if pin.agent}.values():
        former = earlier.get(pin.agent)
        if (former and former.version == pin.version) or not (now := pinned_snapshot(pin)):
            continue
        was = pinned_snapshot(former) if former else None
        for key, sentence in _inside(was, now, effects):
            is_gained = not (former and key in former.tools)
            if not (is_gained and _asks_first(Policy.explicit(new, key))):
                parts = {"name": pin.name, "how": sentence}
                yield key, _("Through the sub-agent %(name)s: %(how)s") % parts


def _inside(
    old: Snapshot | None, new: Snapshot, effects: Mapping[str, str]
) -> Iterator[tuple[str, str]]:
    own = {pin.key for pin in new.tools}
    for key in new.reachable_tools:
        effect = effects.get(key, Effect.UNCLASSIFIED)
        found: list[str] = []
        if key in own:
            found += loosenings_of_tool(
                key, Policy.of(old, key, effect), Policy.of(new, key, effect)
            )
        if old:
            found += loosenings_for_subagents(key, old, new, effects)
        yield from ((key, sentence) for sentence in dict.fromkeys(found))
    yield from loosenings_through_subagents(old, new, effects)


def _asks_first(policy: Policy) -> bool:
    first = Demand(Mode.BEFORE)
    return policy.always_covers(first) or policy.at_least_where(()).covers(first)
