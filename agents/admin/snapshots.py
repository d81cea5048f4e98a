"""A snapshot in words, for `agents/snapshot.html`, and what else the Publish tab shows of it."""

from typing import Any

from django.http import HttpRequest

from agents.admin.comparing import diff_context
from agents.behaviour_words import IN_WORDS
from agents.compiled import compile_snapshot
from agents.diff import knowledge_in_words
from agents.gate import without_rules
from agents.live import live_tool
from agents.models import Agent
from agents.pages.words import heading, in_words
from agents.snapshot import Snapshot
from agents.subagents.pins import pin_in_words
from config.core.console.panels import Panels
from config.core.installation import read_live_stamp
from config.core.invisible import spell_out_invisible
from mcp_servers.admin.tools import effect_badge

_sections = Panels()
review_section = _sections.register
"""For a function of the request, the agent and the snapshot that is to go live."""


def going_live_context(
    request: HttpRequest, agent: Agent, snapshot: Snapshot, name: object
) -> dict[str, Any]:
    """What `agents/going_live.html` shows: how the snapshot, called `name`, differs from live."""
    live = agent.current_version.snapshot if agent.current_version else None
    sections = _sections.render(request, agent, snapshot, candidate=name)
    return {**diff_context(live, snapshot, agent), "sections": sections}


def snapshot_context(snapshot: Snapshot) -> dict[str, Any]:
    """Effects and catalogue rules are live, so they are shown as they are now."""
    stamp, pinned = read_live_stamp(), compile_snapshot(snapshot).tools
    tools = [(pin, live_tool(stamp, pin.key)) for pin in snapshot.tools]
    return {
        "snapshot": snapshot,
        "prompt": spell_out_invisible(snapshot.prompt),
        "standing_notes": spell_out_invisible(snapshot.standing_notes),
        "knowledge": [knowledge_in_words(pin) for pin in snapshot.knowledge],
        "subagents": [
            (pin.name, spell_out_invisible(pin_in_words(pin))) for pin in snapshot.subagents
        ],
        "components": [
            (spell_out_invisible(heading(each)), spell_out_invisible(in_words(each)))
            for each in snapshot.page
        ],
        "behaviour": {
            name: spell_out_invisible(worded(getattr(snapshot, name)))
            for name, worded in IN_WORDS.items()
        },
        "tool_rows": [
            (pin, effect_badge(tool), without_rules(pinned[pin.key], tool).demand.phrase())
            for pin, tool in tools
        ],
        "catalogue_rules": [rule for _pin, tool in tools for rule in tool.catalogue_rules],
    }
