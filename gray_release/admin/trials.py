"""Trying a skill's version or a server: choosing the agent, and the page that starts it."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminSelectWidget

from agents.admin.pages import agent_page, render_agent_page
from agents.admin.publish import publish_page
from agents.models import Agent
from config.core.console.base import render_page
from config.core.console.pages import console_page
from config.core.errors import Invalid
from gray_release.trials import ServerTrial, SkillTrial
from mcp_servers.models import McpServer
from skills.models import Skill

AGENTS_PER_PAGE = 50


class SubjectForm(forms.Form):
    skill = forms.ModelChoiceField(Skill.objects.shown(), required=False)
    server = forms.ModelChoiceField(
        McpServer.objects.order_by("name"),
        label=_("Server to try"),
        required=False,
        widget=UnfoldAdminSelectWidget,
    )
    replaces = forms.ChoiceField(
        label=_("In place of"),
        required=False,
        help_text=_("Its rules, caps and settings carry over to the tools of the same names."),
        widget=UnfoldAdminSelectWidget,
    )

    def __init__(self, data: Any, servers_in_use: list[str]) -> None:
        super().__init__(data)
        choices = [("", _("None: add its tools")), *((name, name) for name in servers_in_use)]
        self.fields["replaces"].choices = choices  # type: ignore[attr-defined]

    def trial(self) -> SkillTrial | ServerTrial | None:
        chosen = self.cleaned_data if self.is_valid() else {}
        if skill := chosen.get("skill"):
            return SkillTrial(skill)
        return ServerTrial(chosen["server"], chosen["replaces"]) if chosen.get("server") else None


@console_page("try/", "try")
def choose_agent(request: HttpRequest) -> HttpResponse:
    trial, agents = (
        SubjectForm(request.GET, []).trial(),
        Agent.objects.exclude(current_version=None),
    )
    if isinstance(trial, SkillTrial):
        others = trial.skill.versions().exclude(pk=trial.skill.pk)
        agents = agents.filter(current_version__pinned_skills__skill__in=others)
        query = f"skill={trial.skill.pk}"
    elif trial:
        agents = agents.exclude(current_version__tools__server=trial.server)
        query = f"server={trial.server.pk}"
    else:
        raise Http404
    pages = Paginator(agents.only("name", "slug").order_by("name", "pk"), AGENTS_PER_PAGE)
    context = {
        "title": trial.note,
        "is_skill": isinstance(trial, SkillTrial),
        "query": query,
        "page": pages.get_page(request.GET.get("page")),
    }
    return render_page(request, "releases/choose_agent.html", context)


@agent_page("release/try", "try")
def try_on_agent(request: HttpRequest, agent: Agent) -> HttpResponse:
    live = agent.current_version.snapshot if agent.current_version else None
    form = SubjectForm(request.GET, sorted({pin.server for pin in live.tools}) if live else [])
    context: dict[str, Any] = {"title": _("Try a change"), "subject_form": form}
    if live and (trial := form.trial()):
        context |= {"title": trial.note, "is_skill": isinstance(trial, SkillTrial)}
        try:
            snapshot = trial(live)
        except Invalid as refusal:
            context["refusal"] = refusal.message
        else:
            page = "releases/trial.html"
            return publish_page(request, agent, snapshot, page, context, trial, trial.note)
    if request.method == "POST":
        messages.error(request, _("Nothing was published."))
    return render_agent_page(request, agent, "releases/trial.html", context)
