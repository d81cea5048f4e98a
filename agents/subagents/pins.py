"""From a sub-agent's pin to what it stands for, and into words."""

from collections.abc import Iterator, Sequence

from django.utils.translation import gettext as _

from agents.models import Agent, AgentVersion
from agents.snapshot import Snapshot, SubagentPin
from mcp_servers.models import Effect, Tool


def pinned_snapshot(pin: SubagentPin) -> Snapshot | None:
    """None for one that is declared by its parent, or not published."""
    version = AgentVersion.objects.filter(agent__slug=pin.agent, number=pin.version).first()
    return version.snapshot if version else None


def delegated_tools(agent: Agent) -> dict[str, Tool]:
    """What the draft's published sub-agents can call. Its rules and caps may be about these."""
    rows = agent.subagents.exclude(published=None).select_related("published__current_version")
    return Tool.objects.by_key({key for row in rows for key in row.as_pin().tools})


def pin_in_words(pin: SubagentPin) -> str:
    kind = _("The agent %(agent)s, version %(version)d.") % dict(pin)
    lines = [
        kind if pin.agent else _("Declared here."),
        _("For: %s") % pin.description,
        _("Tools: %s") % (", ".join(pin.tools) or _("none")),
    ]
    tools = Tool.objects.by_key(pin.tools)
    if writes := [key for key in pin.tools if key in tools and tools[key].effect != Effect.READ]:
        lines.append(_("Of these, can change another system: %s") % ", ".join(writes))
    return "\n".join([*lines, _("Instructions: %s") % pin.prompt] if pin.prompt else lines)


def subagent_changes(
    old: Sequence[SubagentPin], new: Sequence[SubagentPin]
) -> Iterator[tuple[str, str | None, str | None]]:
    """The name of each that differs, and what it was and is."""
    before, after = (
        {pin.name: pin_in_words(pin) for pin in pins if pin not in others}
        for pins, others in ((old, new), (new, old))
    )
    for name in sorted(before.keys() | after.keys()):
        if before.get(name) != after.get(name):
            yield name, before.get(name), after.get(name)
