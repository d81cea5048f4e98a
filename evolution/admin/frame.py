"""An agent's pages about quality, whose addresses all begin with `quality/`.

Their templates extend `evolution/frame.html` and fill the block `tab`.
"""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from agents.admin.pages import View, agent_page
from agents.admin.tabs import Tab
from agents.models import Agent
from config.core.console.base import page_of


def quality_page(route: str, name: str, *, tab: Tab | None = None) -> Callable[[View], View]:
    return agent_page(f"quality/{route}", name, tab=tab)


@agent_page("quality", "quality")
def quality(request: HttpRequest, agent: Agent) -> HttpResponse:
    return redirect(page_of(agent, "findings"))
