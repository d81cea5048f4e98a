"""What must hold of an agent's sub-agents."""

from collections import deque
from collections.abc import Iterator
from functools import cache

from django.utils.translation import gettext as _

from agents.models import Agent
from agents.snapshot import MAX_DELEGATION_DEPTH, Snapshot, SubagentPin
from agents.subagents.pins import pinned_snapshot


def unusable_subagents(snapshot: Snapshot) -> Iterator[str]:
    """These could not even be rehearsed."""
    own = {pin.key for pin in snapshot.tools}
    offered: dict[str, str] = {}
    for pin in snapshot.subagents:
        parts = {"name": pin.name, "agent": pin.agent}
        if pin.agent and pinned_snapshot(pin) is None:
            yield _("The sub-agent %(name)s is %(agent)s, which is not published.") % parts
        if not pin.agent and not pin.prompt:
            yield _("The sub-agent %(name)s has no instructions.") % parts
        if not pin.agent and (lacking := [key for key in pin.tools if key not in own]):
            parts["tools"] = ", ".join(lacking)
            yield _("The sub-agent %(name)s has tools that the agent lacks: %(tools)s.") % parts
        if (other := offered.setdefault(pin.offered_as, pin.name)) != pin.name:
            parts["other"] = other
            yield _("The model cannot tell %(name)s from %(other)s. Rename one.") % parts


def nesting_problems(snapshot: Snapshot, slug: str) -> Iterator[str]:
    if cycle := _cycle(snapshot, slug):
        yield _("An agent cannot be its own sub-agent: %s.") % " → ".join(cycle)
    elif len(chain := _longest_chain(snapshot)) > MAX_DELEGATION_DEPTH:
        parts = {"most": MAX_DELEGATION_DEPTH, "chain": " → ".join([slug, *chain])}
        yield _("Sub-agents are nested at most %(most)d deep: %(chain)s.") % parts


def _cycle(snapshot: Snapshot, slug: str) -> list[str]:
    """Live versions count too: the next publishing along the way would pin them."""
    waiting, seen = deque([([slug], snapshot)]), set()
    while waiting:
        path, parent = waiting.popleft()
        for pin in parent.subagents:
            if pin.agent == slug:
                return [*path, slug]
            if pin.agent and (pin.agent, pin.version) not in seen:
                seen.add((pin.agent, pin.version))
                children = filter(None, (pinned_snapshot(pin), _live_snapshot(pin.agent)))
                waiting.extend(([*path, pin.agent], child) for child in children)
    return []


def _live_snapshot(slug: str) -> Snapshot | None:
    agent = Agent.objects.select_related("current_version").filter(slug=slug).first()
    return agent.current_version.snapshot if agent and agent.current_version else None


def _longest_chain(snapshot: Snapshot) -> list[str]:
    """It ends, because a version can pin only versions that are older."""

    @cache
    def down_from(pin: SubagentPin) -> list[str]:
        child = pinned_snapshot(pin) if pin.agent else None
        return [pin.agent or pin.name, *(below(child) if child else [])]

    def below(parent: Snapshot) -> list[str]:
        return max(map(down_from, parent.subagents), key=len, default=[])

    return below(snapshot)
