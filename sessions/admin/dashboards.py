"""The site's dashboard and each agent's. They hold figures only, so every role may open them."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.admin.budgets import spending_of
from agents.admin.pages import agent_page, render_agent_page
from agents.admin.tabs import Section, Tab
from agents.models import Agent
from config.accounts.caller import Caller
from config.core.console.base import page_of, render_page
from config.core.console.pages import console_page
from sessions.monitoring.backlog import stuck_work
from sessions.monitoring.dashboards import TABLE_COLUMNS, dashboard, table_cells
from sessions.monitoring.figures import PERIODS, WEEK, Period, split_by


def _period(request: HttpRequest) -> Period:
    return next((each for each in PERIODS if each.name == request.GET.get("period")), WEEK)


def _frame(period: Period) -> dict[str, Any]:
    return {
        "title": _("Dashboard"),
        "periods": PERIODS,
        "period": period,
        "zone": timezone.get_current_timezone_name(),
        "stuck": stuck_work(),
    }


@console_page("dashboard/", "dashboard")
def of_site(request: HttpRequest) -> HttpResponse:
    period = _period(request)
    split = split_by("agent", period, TABLE_COLUMNS)
    agents = Agent.objects.filter(pk__in=split).only("name").order_by("name")
    rows = [
        (
            each.name,
            f"{page_of(each, 'dashboard')}?period={period.name}",
            table_cells(split[each.pk]),
        )
        for each in sorted(agents, key=lambda agent: -split[agent.pk]["runs"])
    ]
    context = {**_frame(period), **dashboard(period), "split": _("Agent"), "rows": rows}
    return render_page(request, "monitoring/of_site.html", context)


@agent_page("dashboard", "dashboard", tab=Tab(Section.MONITOR, _("Dashboard"), 10))
def of_agent(request: HttpRequest, agent: Agent) -> HttpResponse:
    period = _period(request)
    split = split_by("version", period, TABLE_COLUMNS, agent=agent)
    rows = [
        (f"v{number}", "", table_cells(split[number])) for number in sorted(split, reverse=True)
    ]
    figures = dashboard(period, agent=agent)
    context = {**_frame(period), **figures, "split": _("Version"), "rows": rows}
    context |= spending_of(agent, Caller.of(request.user))
    return render_agent_page(request, agent, "monitoring/of_agent.html", context)
