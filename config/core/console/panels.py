"""A place on a page that other packages fill with templates of their own."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest
from django.template.loader import render_to_string

PanelContext = Callable[..., dict[str, Any] | None]


@dataclass(frozen=True)
class Panel:
    template: str
    order: int
    context: PanelContext


class Panels:
    def __init__(self) -> None:
        self._panels: list[Panel] = []

    def register(self, template: str, *, order: int = 0) -> Callable[[PanelContext], PanelContext]:
        """Register a function that gives the template's context, or None to leave the panel out."""

        def add(context: PanelContext) -> PanelContext:
            self._panels.append(Panel(template, order, context))
            return context

        return add

    def render(self, request: HttpRequest, *about: Any, **shared: Any) -> list[str]:
        """Each function gets the request and `about`, and each template `shared` as well."""
        return [
            render_to_string(panel.template, context | shared, request)
            for panel in sorted(self._panels, key=lambda panel: panel.order)
            if (context := panel.context(request, *about)) is not None
        ]
