"""What higher packages show beside the draft's form."""

from collections.abc import Callable

from django.http import HttpRequest

from agents.models import Agent

SidePanel = Callable[[HttpRequest, Agent], str]
_panels: list[SidePanel] = []


def beside_draft(panel: SidePanel) -> SidePanel:
    _panels.append(panel)
    return panel


def side_panels(request: HttpRequest, agent: Agent) -> list[str]:
    return [panel(request, agent) for panel in _panels]
