"""An agent's tabs, in sections, so that only a few are on show at a time."""

from dataclasses import dataclass
from typing import Any

from django.db.models import IntegerChoices
from django.utils.translation import gettext_lazy as _

from agents.models import Agent
from config.core.console.base import page_of


class Section(IntegerChoices):
    """The first four are the steps from nothing to a live agent, and are shown numbered."""

    BUILD = 1, _("Build")
    APPROVALS = 2, _("Approvals")
    TEST = 3, _("Test")
    PUBLISH = 4, _("Publish")
    MONITOR = 5, _("Monitor")
    IMPROVE = 6, _("Improve")
    CONNECT = 7, _("Connect")
    STOP = 8, _("Stop")


@dataclass(frozen=True)
class Tab:
    section: Section
    title: Any
    order: int


@dataclass(frozen=True)
class Link:
    title: Any
    path: str
    is_current: bool


TABS = {
    "change": Tab(Section.BUILD, _("Draft"), 0),
    "history": Tab(Section.MONITOR, _("History"), 100),
}
"""By the name of the page that each leads to."""


def tabs_context(agent: Agent, here: str) -> dict[str, list[Link]]:
    """Each section leads to its first tab. Only the tabs of the section around `here` are shown."""
    rows: dict[Section, list[Link]] = {}
    for name, tab in sorted(TABS.items(), key=lambda item: (item[1].section, item[1].order)):
        path = page_of(agent, name)
        rows.setdefault(tab.section, []).append(Link(tab.title, path, here.startswith(path)))
    shown = next((row for row in rows.values() if any(link.is_current for link in row)), [])
    return {
        "agent_sections": [
            Link(each.label, row[0].path, row is shown) for each, row in rows.items()
        ],
        "agent_tabs": shown,
    }
