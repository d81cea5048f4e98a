"""The pages of one agent, and the tabs that lead to them.

To add one, in any app's `admin` package:

    @agent_page("rules", "rules", tab=_("Rules"), order=30)
    def rules(request, agent):
        return render_agent_page(request, agent, "agents/rules.html", {...})

Its address is named `admin:agents_agent_rules`, and its template extends `agents/page.html`. Anyone
with a role may open it, so a view that changes something checks that permission itself.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from agents.admin.state import chat_path, state_badges
from agents.models import Agent, ReviewRequest
from config.accounts.caller import Caller
from config.core.console.base import page_of, render_page

View = Callable[..., HttpResponse]


@dataclass(frozen=True)
class Page:
    route: str
    name: str
    view: View


@dataclass(frozen=True)
class Tab:
    name: str
    title: Any
    order: int


PAGES: list[Page] = []
_tabs = [Tab("change", _("Draft"), 0), Tab("history", _("History"), 100)]


def agent_page(
    route: str, name: str, *, tab: Any = None, order: int = 50
) -> Callable[[View], View]:
    def register(view: View) -> View:
        PAGES.append(Page(route, name, view))
        if tab:
            _tabs.append(Tab(name, tab, order))
        return view

    return register


def header_context(request: HttpRequest, agent: Agent, current: str = "") -> dict[str, Any]:
    """What `agents/header.html` shows. A page with an address elsewhere names its `current` tab."""
    here = page_of(agent, current) if current else request.path
    tabs = [(tab.title, page_of(agent, tab.name)) for tab in sorted(_tabs, key=lambda t: t.order)]
    waiting = agent.review_requests.filter(state=ReviewRequest.State.PENDING)
    return {
        "agent": agent,
        "state": state_badges(agent),
        "chat_path": chat_path(agent, Caller.of(request.user)),
        "pending_review": waiting.select_related("requested_by").defer("content").first(),
        "open_alerts": agent.alerts.filter(closed_at=None),
        "agent_tabs": [(title, path, here.startswith(path)) for title, path in tabs],
    }


def render_agent_page(
    request: HttpRequest, agent: Agent, template: str, context: dict[str, Any]
) -> HttpResponse:
    frame = {"opts": Agent._meta, "original": agent, "subtitle": agent.name}
    return render_page(request, template, {**frame, **header_context(request, agent), **context})
