"""Candidates that differ from the live version in one skill, or in one server."""

from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from agents.models import SkillBinding
from agents.snapshot import Snapshot, ToolPin
from config.core.errors import Invalid
from mcp_servers.models import McpServer, Tool
from skills.models import Skill


@dataclass(frozen=True)
class SkillTrial:
    """Another version of a skill that the live version has."""

    skill: Skill

    @property
    def note(self) -> str:
        parts = {"name": self.skill.name, "version": self.skill.version}
        return _("Try the skill %(name)s v%(version)d") % parts

    def __call__(self, live: Snapshot) -> Snapshot:
        new = SkillBinding(skill=self.skill).as_pin()
        old = next((pin for pin in live.skills if pin.key[:2] == new.key[:2]), None)
        if old is None:
            raise Invalid(
                _("The live version does not have the skill %s.") % new.name, field="skill"
            )
        if old == new:
            raise Invalid(_("The live version already has %s.") % new.label, field="skill")
        return live.model_copy(
            update={"skills": tuple(new if pin == old else pin for pin in live.skills)}
        )


@dataclass(frozen=True)
class ServerTrial:
    """A server's tools, added or in the place of those of the same names on another server."""

    server: McpServer
    replaces: str = ""

    @property
    def note(self) -> str:
        parts = {"new": self.server.name, "old": self.replaces}
        if self.replaces:
            return _("Try the server %(new)s in place of %(old)s") % parts
        return _("Try the server %(new)s") % parts

    def __call__(self, live: Snapshot) -> Snapshot:
        name = self.server.name
        if any(pin.server == name for pin in live.tools):
            raise Invalid(_("The live version already uses the server %s.") % name, field="server")
        offered = {tool.name: tool for tool in self.server.tools.filter(enabled=True, listed=True)}
        if not offered:
            raise Invalid(_("The server %s offers no tools.") % name, field="server")
        if self.replaces:
            return self._swapped(live, offered)
        return _with_tools(live, [*live.tools, *map(self._pin, offered.values())])

    def _pin(self, tool: Tool, like: ToolPin | None = None) -> ToolPin:
        return ToolPin(
            server=self.server.name,
            name=tool.name,
            description=tool.description,
            input_schema=tool.input_schema,
            approval=like.approval if like else None,
        )

    def _swapped(self, live: Snapshot, offered: dict[str, Tool]) -> Snapshot:
        leaving = [pin for pin in live.tools if pin.server == self.replaces]
        if not leaving:
            message = _("The live version does not use the server %s.") % self.replaces
            raise Invalid(message, field="replaces")
        if lacking := [pin.name for pin in leaving if pin.name not in offered]:
            parts = {"server": self.server.name, "tools": ", ".join(lacking)}
            raise Invalid(_("%(server)s lacks these tools: %(tools)s.") % parts, field="replaces")
        new = {pin.key: self._pin(offered[pin.name], pin) for pin in leaving}
        keys = {old: pin.key for old, pin in new.items()}

        def carried(items: tuple[Any, ...]) -> tuple[Any, ...]:
            moved = [
                each.model_copy(update={"tool": keys.get(each.tool, each.tool)}) for each in items
            ]
            # A published sub-agent still calls the old tool, and must stay bound.
            still_reached = keys.keys() & live.delegated_tools
            return (*moved, *(each for each in items if each.tool in still_reached))

        subagents = tuple(
            pin
            if pin.agent
            else pin.model_copy(update={"tools": tuple(sorted(keys.get(k, k) for k in pin.tools))})
            for pin in live.subagents
        )
        page = tuple(
            each.model_copy(update={"tool": keys[tool]})
            if (tool := getattr(each, "tool", "")) in keys
            else each
            for each in live.page
        )
        return _with_tools(
            live,
            [new.get(pin.key, pin) for pin in live.tools],
            approval_rules=carried(live.approval_rules),
            caps=carried(live.caps),
            subagents=subagents,
            page=page,
        )


def _with_tools(live: Snapshot, tools: list[ToolPin], **others: object) -> Snapshot:
    return live.model_copy(
        update={"tools": tuple(sorted(tools, key=lambda pin: pin.key)), **others}
    )
