"""The folder `subagents/` of a bundle."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from django.utils.translation import gettext as _

from agents.bundles.changes import Changes
from agents.bundles.places import Place
from agents.bundles.sections import Part, Section, register
from agents.models import Agent, Subagent
from agents.models.subagent import MAX_SUBAGENTS, description_of, why_not_a_subagent
from agents.snapshot import Snapshot, SubagentPin, offered_as
from agents.subagents.files import SubagentFile, read_subagent, write_subagent
from config.core.errors import Problems, Refusal, TooLarge, about
from config.core.text import some_of


@dataclass
class Found:
    files: dict[str, SubagentFile] = field(default_factory=dict)
    """By the name that the model sees."""
    notices: list[str] = field(default_factory=list)


@register
class Subagents(Section):
    folder = "subagents/"

    def read(self, part: Part, place: Place) -> Found:
        found, problems = Found(), []
        paths = sorted(filter(_declares_one, part.files))
        if len(paths) > MAX_SUBAGENTS:
            message = _("An agent has at most %d sub-agents.") % MAX_SUBAGENTS
            raise TooLarge(about(self.folder, message))
        for path in sorted(part.files.keys() - paths):
            found.notices.append(about(path, _("This is no sub-agent, so it is left out.")))
        for path in paths:
            try:
                file = read_subagent(path, part.files[path], found.notices)
            except Refusal as refusal:
                problems.append(refusal.message)
                continue
            if (first := found.files.setdefault(offered_as(file.name), file)) is not file:
                problems.append(about(path, _("%s has the same name.") % first.place.file))
        if problems:
            raise Problems(problems)
        return found

    def apply(self, agent: Agent, content: Found, place: Place, changes: Changes) -> None:
        changes.notices += content.notices
        pins = (_as_pin(file, agent, changes) for file in content.files.values())
        set_subagents(agent, list(filter(None, pins)), changes)

    def export(self, agent: Agent, snapshot: Snapshot) -> Part:
        pins = snapshot.subagents
        return Part(
            files={f"{self.folder}{pin.name}{_ending(pin)}": write_subagent(pin) for pin in pins}
        )


def _declares_one(path: str) -> bool:
    *folders, name = path.lower().split("/")
    if len(folders) == 1:
        return name.endswith(".md") and name != "readme.md"
    return len(folders) == 2 and path.endswith("/AGENTS.md")


def _ending(pin: SubagentPin) -> str:
    return "/AGENTS.md" if pin.name.lower() == "readme" else ".md"


def _as_pin(file: SubagentFile, agent: Agent, changes: Changes) -> SubagentPin | None:
    if not file.agent:
        tools = _tools(file, agent, changes)
        return SubagentPin(
            name=file.name, description=file.description, prompt=file.prompt, tools=tools
        )
    other = Agent.objects.filter(slug=file.agent).first()
    if other is None:
        message = _("There is no agent “%s”. Import and publish it first.") % file.agent[:100]
        changes.refuse(file.place / "agent", message)
    elif why := why_not_a_subagent(other, of=agent):
        changes.refuse(file.place / "agent", why)
    else:
        description = file.description or description_of(other)
        return SubagentPin(name=file.name, description=description, agent=other.slug)
    return None


def _tools(file: SubagentFile, agent: Agent, changes: Changes) -> tuple[str, ...]:
    keys = [row.tool.key for row in agent.tool_bindings.select_related("tool__server")]
    spellings: dict[str, set[str]] = {"*": set(keys)}
    for key in keys:
        server, _dot, name = key.partition(".")
        for spelling in (key, name, f"{server}__{name}", f"mcp__{server}__{name}"):
            spellings.setdefault(spelling, set()).add(key)
    spellings |= {key: {key} for key in keys}
    given = keys if file.tools is None else file.tools
    granted = set(_keys(given, spellings, file.place / "tools", changes))
    denied = set(_keys(file.without, spellings, file.place / "disallowedTools", changes))
    return tuple(sorted(granted - denied))


def _keys(
    names: Iterable[str], spellings: Mapping[str, set[str]], place: Place, changes: Changes
) -> Iterator[str]:
    foreign = []
    for name in names:
        keys = spellings.get(name, set())
        if len(keys) == 1 or name == "*":
            yield from keys
        elif keys or "." in name.partition("(")[0] or "__" in name:
            message = _("“%(tool)s” is not one of the agent's tools. They are: %(known)s.")
            known = some_of(sorted(spellings["*"]))
            changes.refuse(place, message % {"tool": name[:200], "known": known})
        else:
            foreign.append(name[:80])  # Another product's own tool, such as Read or Bash.
    if foreign:
        message = _("The agent has no such tools, so they are left out: %s.")
        changes.notices.append(place.says(message % ", ".join(foreign[:20])))


def set_subagents(agent: Agent, pins: Iterable[SubagentPin], changes: Changes) -> None:
    """Make them the draft's sub-agents, in the fewest writes. A draft pins no version."""
    rows = {row.name: row for row in agent.subagents.all()}
    for pin in pins:
        row = rows.pop(pin.name, None) or Subagent(agent=agent, name=pin.name)
        values = {
            "description": pin.description,
            "published": Agent.objects.get(slug=pin.agent) if pin.agent else None,
            "prompt": pin.prompt,
            "tools": [] if pin.agent else list(pin.tools),
        }
        changes.save(row, values)
    for row in rows.values():
        changes.delete(row)
