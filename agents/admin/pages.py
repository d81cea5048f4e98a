"""The pages of one agent.

To add one, in any app's `admin` package:

    @agent_page("rules", "rules", tab=Tab(Section.APPROVALS, _("Rules"), 30))
    def rules(request, agent):
        return render_agent_page(request, agent, "agents/rules.html", {...})

Its address is named `admin:agents_agent_rules`, and its template extends `agents/page.html`. Anyone
with a role may open it, so a view that changes something checks that permission itself.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest, HttpResponse

from agents.admin.state import chat_path, state_badges
from agents.admin.tabs import TABS, Tab, tabs_context
from agents.models import Agent, ReviewRequest
from config.accounts.caller import Caller
from config.core.console.base import page_of, render_page

View = Callable[..., HttpResponse]


@dataclass(frozen=True)
class Page:
    route: str
    name: str
    view: View


PAGES: list[Page] = []


def agent_page(route: str, name: str, *, tab: Tab | None = None) -> Callable[[View], View]:
    def register(view: View) -> View:
        PAGES.append(Page(route, name, view))
        if tab:
            TABS[name] = tab
        return view

    return register


def header_context(request: HttpRequest, agent: Agent, current: str = "") -> dict[str, Any]:
    """What `agents/header.html` shows. A page with an address elsewhere names its `current` tab."""
    here = page_of(agent, current) if current else request.path
    waiting = agent.review_requests.filter(state=ReviewRequest.State.PENDING)
    return {
        "agent": agent,
        "state": state_badges(agent),
        "chat_path": chat_path(agent, Caller.of(request.user)),
        "pending_review": waiting.select_related("requested_by").defer("content").first(),
        "open_alerts": agent.alerts.filter(closed_at=None),
        **tabs_context(agent, here),
    }


def render_agent_page(
    request: HttpRequest, agent: Agent, template: str, context: dict[str, Any]
) -> HttpResponse:
    frame = {"opts": Agent._meta, "original": agent, "subtitle": agent.name}
    return render_page(request, template, {**frame, **header_context(request, agent), **context})
