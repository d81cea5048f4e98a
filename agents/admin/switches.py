"""Stop switches: their page, a tab on each agent, a home panel and the banner."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST
from unfold.widgets import UnfoldAdminTextInputWidget

from agents.admin.pages import agent_page, render_agent_page
from agents.admin.tabs import Section, Tab
from agents.models import Agent, StopSwitch
from agents.switches import lift_stop_switch, may_lift, may_stop, set_stop_switch
from config.accounts.caller import Caller
from config.core.console.banners import console_banner
from config.core.console.base import ReadOnlyAdmin, render_page
from config.core.console.home import home_panel
from config.core.console.widgets import LongSelect
from config.core.forms import posted
from mcp_servers.models import McpServer, Tool

Scope = StopSwitch.Scope

_PAGE = "admin:agents_stopswitch_changelist"
_TITLE = _("Stop switches")


class StopForm(forms.Form):
    what = forms.ChoiceField(label=_("What to stop"), widget=LongSelect)
    reason = forms.CharField(
        label=_("Reason"),
        max_length=300,
        help_text=_("People whose calls are denied will see it."),
        widget=UnfoldAdminTextInputWidget,
    )

    def __init__(self, request: HttpRequest, choices: list[Any]) -> None:
        super().__init__(posted(request))
        what: Any = self.fields["what"]
        what.choices = choices


def _stoppable(caller: Caller) -> list[Any]:
    """Each value is `scope:target`."""
    agents = Agent.objects.select_related("owner_group").defer("prompt", "standing_notes")
    if not may_lift(caller):
        return [_agent_choice(agent) for agent in agents if agent.can_be_edited_by(caller)]
    servers = McpServer.objects.values_list("name", flat=True)
    tools = map(".".join, Tool.objects.values_list("server__name", "name"))
    return [
        (f"{Scope.ALL_WRITES}:", _("All writes, by every agent")),
        (_("Agents"), [_agent_choice(agent) for agent in agents]),
        (_("Servers"), [(f"{Scope.SERVER}:{name}", name) for name in servers]),
        (_("Tools"), [(f"{Scope.TOOL}:{key}", key) for key in tools]),
    ]


def _agent_choice(agent: Agent) -> tuple[str, str]:
    return f"{Scope.AGENT}:{agent.slug}", agent.name_and_slug


def _stop(request: HttpRequest, form: StopForm) -> HttpResponse:
    scope, _colon, target = form.cleaned_data["what"].partition(":")
    reason, caller = form.cleaned_data["reason"], Caller.of(request.user)
    switch = set_stop_switch(scope, target, reason=reason, actor=caller)
    if (switch.reason, switch.set_by) == (reason, caller.username):
        messages.success(request, _("Stopped: %s. It holds from the next call.") % switch)
    else:
        messages.info(request, _("Already stopped: %s. The first reason stands.") % switch)
    return redirect(request.path)


def _switches() -> QuerySet[StopSwitch]:
    return StopSwitch.objects.order_by("-set_at")


def _table(request: HttpRequest, switches: QuerySet[StopSwitch]) -> dict[str, Any]:
    return {"switches": switches, "may_lift": may_lift(Caller.of(request.user))}


@admin.register(StopSwitch)
class StopSwitchAdmin(ReadOnlyAdmin):
    def get_urls(self) -> list[Any]:
        return [
            self.page_url("", "changelist", self.overview),
            self.page_url("<int:pk>/lift/", "lift", require_POST(self.lift)),
        ]

    def overview(self, request: HttpRequest) -> HttpResponse:
        choices = _stoppable(Caller.of(request.user))
        form = StopForm(request, choices)
        if form.is_valid():
            return _stop(request, form)
        context = {"opts": self.opts, "title": _TITLE, "form": form if choices else None}
        return render_page(request, "agents/switches.html", context | _table(request, _switches()))

    def lift(self, request: HttpRequest, pk: int) -> HttpResponse:
        if switch := StopSwitch.objects.filter(pk=pk).first():
            lift_stop_switch(
                switch, actor=Caller.of(request.user), is_checked="checked" in request.POST
            )
            messages.success(request, _("Lifted: %s.") % switch)
        else:
            messages.info(request, _("That switch has already been lifted."))
        return redirect(_PAGE)


@agent_page("stop", "stop", tab=Tab(Section.STOP, _("Stop"), 10))
def stop_agent(request: HttpRequest, agent: Agent) -> HttpResponse:
    form = StopForm(request, [_agent_choice(agent)])
    if form.is_valid():
        return _stop(request, form)
    switches = _switches_that_reach(agent)
    is_stopped = any(switch.scope == Scope.AGENT for switch in switches)
    can_stop = not is_stopped and may_stop(Scope.AGENT, agent.slug, Caller.of(request.user))
    context = {"title": _("Stop"), "form": form if can_stop else None, **_table(request, switches)}
    return render_agent_page(request, agent, "agents/stop.html", context)


def _switches_that_reach(agent: Agent) -> QuerySet[StopSwitch]:
    version = agent.current_version
    tools = list(version.tools.values_list("server__name", "name")) if version else []
    return _switches().filter(
        Q(scope=Scope.ALL_WRITES)
        | Q(scope=Scope.AGENT, target=agent.slug)
        | Q(scope=Scope.SERVER, target__in=[server for server, _name in tools])
        | Q(scope=Scope.TOOL, target__in=list(map(".".join, tools)))
    )


@home_panel("agents/home_switches.html", order=5)
def switches_panel(request: HttpRequest) -> dict[str, Any] | None:
    return _table(request, switches) if (switches := _switches()) else None


@console_banner("agents/switches_banner.html", order=0)
def switches_banner(request: HttpRequest) -> dict[str, Any] | None:
    widest_first = sorted(_switches(), key=lambda switch: Scope.values.index(switch.scope))
    return {"switches": widest_first} if widest_first else None
