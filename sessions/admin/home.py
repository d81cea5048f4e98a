"""The home page's waiting approvals and unknown outcomes, and its agents with a week's use."""

from collections.abc import Iterator, Sequence
from typing import Any

from django.core.paginator import Paginator
from django.db.models import Case, Count, Q, QuerySet, When
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from agents.admin.state import standings_of
from agents.alerts import ongoing_alerts
from agents.models import Agent, Alert
from config.accounts.caller import Caller
from config.core.console.attention import Concern, needs_attention
from config.core.console.home import home_panel
from sessions.approvals.inbox.lists import Tab, calls_in
from sessions.models import ToolCall
from sessions.monitoring.backlog import stuck_work
from sessions.monitoring.figures import WEEK, Tally, split_by

AGENTS_PER_PAGE = 15


def _owned_by(caller: Caller) -> Q:
    return Q(owner=caller.id) | Q(owner_group__name__in=caller.groups)


def _inbox(tab: Tab) -> str:
    return reverse("inbox", query={"tab": tab})


def _counts_on_own_agents(calls: QuerySet[ToolCall], caller: Caller) -> QuerySet[Any, Any]:
    """Counts only: owning an agent gives no right to read its calls."""
    own = calls.filter(agent__in=Agent.objects.filter(_owned_by(caller)))
    return own.values_list("agent", "agent__name").annotate(count=Count("pk")).order_by("-count")


@needs_attention(order=10)
def unknown_outcomes(request: HttpRequest) -> Iterator[Concern]:
    caller = Caller.of(request.user)
    mine = calls_in(Tab.UNKNOWN, caller)
    if count := mine.count():
        text = ngettext("%d write has an unknown outcome", "%d writes have unknown outcomes", count)
        detail = _("Look in the other system, then record what happened.")
        yield Concern(text % count, _inbox(Tab.UNKNOWN), "help", "bad", detail)
    others = ToolCall.objects.filter(state=ToolCall.State.UNKNOWN).exclude(pk__in=mine)
    for agent_id, name, count in _counts_on_own_agents(others, caller):
        text = ngettext(
            "%(agent)s has %(count)d write with an unknown outcome",
            "%(agent)s has %(count)d writes with unknown outcomes",
            count,
        )
        path = reverse("admin:agents_agent_approvals", args=[agent_id])
        detail = _("Its approvers record what happened.")
        yield Concern(text % {"agent": name, "count": count}, path, "help", "bad", detail)


@needs_attention(order=20)
def waiting_approvals(request: HttpRequest) -> Iterator[Concern]:
    caller = Caller.of(request.user)
    mine = calls_in(Tab.WAITING, caller)
    if count := mine.count():
        text = ngettext("%d approval is waiting for you", "%d approvals are waiting for you", count)
        yield Concern(text % count, _inbox(Tab.WAITING), "signature")
    others = ToolCall.objects.filter(expires_at__gt=timezone.now()).exclude(pk__in=mine)
    for agent_id, name, count in _counts_on_own_agents(others, caller):
        text = ngettext(
            "%(agent)s has %(count)d approval waiting for others",
            "%(agent)s has %(count)d approvals waiting for others",
            count,
        )
        path = reverse("admin:agents_agent_approvals", args=[agent_id])
        detail = _("See who signs.")
        yield Concern(text % {"agent": name, "count": count}, path, "schedule", "plain", detail)


@needs_attention(order=4)
def stuck_background_work(request: HttpRequest) -> Iterator[Concern]:
    """Alerts are raised by a worker. With none running, this is all that says so."""
    if (stuck := stuck_work()) and not ongoing_alerts().filter(kind=Alert.Kind.STUCK_JOBS).exists():
        detail = " ".join([_("Check that a worker and the beat are running."), *stuck])
        path = reverse("admin:dashboard")
        yield Concern(_("Background work is stuck"), path, "hourglass_disabled", "bad", detail)


def use_in_last_week(agents: Sequence[Agent]) -> dict[int, Tally]:
    """By agent: its real runs, the people behind them, and how many failed."""
    return split_by("agent", WEEK, ["runs", "failed"], agent__in=agents)


@home_panel("agents/home_agents.html", order=50)
def agents_in_use(request: HttpRequest) -> dict[str, Any] | None:
    caller = Caller.of(request.user)
    own_first = Case(When(_owned_by(caller), then=0), default=1)
    agents = Agent.objects.order_by(own_first, "name", "slug").only("name", "slug", "description")
    page = Paginator(agents, AGENTS_PER_PAGE).get_page(request.GET.get("page"))
    if not (shown := list(page)):
        return None
    standings, use = standings_of([agent.pk for agent in shown]), use_in_last_week(shown)
    rows = [
        (agent, standing.badges, standing.chat_path(caller), use.get(agent.pk))
        for agent in shown
        if (standing := standings.get(agent.pk))
    ]
    return {"page": page, "rows": rows}
