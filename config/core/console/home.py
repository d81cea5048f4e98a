"""The home page is a column of panels, which each app registers from its `admin` package."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest
from django.template.loader import render_to_string

PanelContext = Callable[[HttpRequest], dict[str, Any] | None]


@dataclass(frozen=True)
class Panel:
    template: str
    order: int
    context: PanelContext


class Panels:
    def __init__(self) -> None:
        self._panels: list[Panel] = []

    def register(self, template: str, *, order: int) -> Callable[[PanelContext], PanelContext]:
        """Register a function that gives the template's context, or None to leave the panel out."""

        def add(context: PanelContext) -> PanelContext:
            self._panels.append(Panel(template, order, context))
            return context

        return add

    def render(self, request: HttpRequest) -> list[str]:
        return [
            render_to_string(panel.template, context, request)
            for panel in sorted(self._panels, key=lambda panel: panel.order)
            if (context := panel.context(request)) is not None
        ]


_home = Panels()
home_panel = _home.register
panels_for = _home.render
