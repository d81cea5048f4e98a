"""The welcome and the side panel."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from django.utils.safestring import SafeString

from agents.pages.components import Button, Card, Component, Form, Text
from sessions.pages.drawing import Drawing


@dataclass(frozen=True, slots=True)
class Placed:
    component: Component
    html: str


class Areas:
    def __init__(self, drawing: Drawing, draw_card: Callable[[Card], SafeString]) -> None:
        self.drawing, self._draw_card = drawing, draw_card

    @cached_property
    def welcome(self) -> list[Placed]:
        return [] if self.drawing.session_id else self._of("welcome")

    @cached_property
    def side(self) -> list[Placed]:
        return self._of("side")

    @property
    def shows_starters(self) -> bool:
        return any(each.component.kind == "starters" for each in (*self.welcome, *self.side))

    def _of(self, area: str) -> list[Placed]:
        components = self.drawing.page.components
        return [Placed(each, self.draw(each)) for each in components if each.area == area]

    def draw(self, component: Component) -> str:
        """The starter prompts are the chat page's to draw."""
        match component:
            case Text():
                return self.drawing.text(component)
            case Form():
                return self.drawing.blank_form(component, component.area)
            case Button():
                return self.drawing.button(component)
            case Card():
                return self._draw_card(component)
        return ""
