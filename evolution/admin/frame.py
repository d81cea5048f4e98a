"""The Quality tab and its row of pages.

    @quality_page("cases", "cases", title=_("Cases"), order=20)
    def cases(request, agent):
        return render_quality_page(request, agent, "evolution/cases.html", {...})

Its address is named `admin:agents_agent_cases`. Its template extends `evolution/frame.html` and
fills the block `tab`. A page without a title is marked as the one whose route its own begins with.
"""

from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from agents.admin.pages import Tab, View, agent_page, render_agent_page
from agents.models import Agent
from config.core.console.base import page_of

_pages: list[Tab] = []


def quality_page(
    route: str, name: str, title: Any = None, order: int = 50
) -> Callable[[View], View]:
    if title:
        _pages.append(Tab(name, title, order))
        _pages.sort(key=lambda page: page.order)
    return agent_page(f"quality/{route}", name)


def render_quality_page(
    request: HttpRequest, agent: Agent, template: str, context: dict[str, Any]
) -> HttpResponse:
    paths = [(page.title, page_of(agent, page.name)) for page in _pages]
    row = [(title, path, request.path.startswith(path)) for title, path in paths]
    return render_agent_page(request, agent, template, {"quality_pages": row, **context})


@agent_page("quality", "quality", tab=_("Quality"), order=62)
def quality(request: HttpRequest, agent: Agent) -> HttpResponse:
    return redirect(page_of(agent, _pages[0].name))
