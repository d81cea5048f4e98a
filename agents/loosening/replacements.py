"""A tool that gives way to its namesake on another server."""

from collections.abc import Iterator

from django.utils.translation import gettext as _

from agents.access.live import Restriction
from agents.live import LiveTool
from agents.loosening.policy import Policy, loosenings_of_tool
from agents.snapshot import Snapshot, ToolPin


def replacements(old: Snapshot, new: Snapshot) -> list[tuple[ToolPin, ToolPin]]:
    """Each tool that leaves, with each of the same name that arrives from another server."""
    had, has = ({pin.key for pin in snapshot.tools} for snapshot in (old, new))
    arriving = [pin for pin in new.tools if pin.key not in had]
    leaving = [pin for pin in old.tools if pin.key not in has]
    return [
        (before, after) for before in leaving for after in arriving if before.name == after.name
    ]


def loosenings_of_replacement(
    was: LiveTool, now: LiveTool, old: Snapshot | None, new: Snapshot
) -> Iterator[str]:
    """What the catalogue says of a tool does not follow it to another server."""
    policy, parts = Policy.of(new, now.key, now.effect), {"old": was.key, "new": now.key}
    yield from loosenings_of_tool(now.key, Policy.of(old, was.key, was.effect), policy)
    with_floors = Policy([*policy.rules, *now.catalogue_rules], policy.otherwise, ())
    for rule in was.catalogue_rules:
        still_holds = with_floors.at_least_where(rule.when).covers(rule.demand)
        if not still_holds and not policy.always_covers(rule.demand):
            message = _("%(new)s replaces %(old)s, without this catalogue rule: %(rule)s")
            yield message % (parts | {"rule": rule.sentence()})
    scoped, still_scoped = ({(d.path, d.kind.name) for d in tool.declared} for tool in (was, now))
    facts, still_facts = (
        {fact.name for lookup in tool.lookups for fact in lookup.facts} for tool in (was, now)
    )
    guards = {
        _("its data scope"): scoped - still_scoped,
        _("its business key"): was.business_key not in ((), now.business_key),
        _("its facts"): facts - still_facts,
        _("its limit on who may call it"): _admits_more(was.restriction, now.restriction),
        _("counting as a write"): was.is_write and not now.is_write,
    }
    for guard in (guard for guard, is_lost in guards.items() if is_lost):
        yield _("%(new)s replaces %(old)s, without %(guard)s.") % (parts | {"guard": guard})


def _admits_more(was: Restriction | None, now: Restriction | None) -> bool:
    if was is None:
        return False
    return now is None or not (now.groups <= was.groups and now.people <= was.people)
