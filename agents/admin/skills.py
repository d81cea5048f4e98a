"""The Skills tab, and skills in the topology."""

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminTextInputWidget

from agents.admin.pages import agent_page, render_agent_page
from agents.admin.tabs import Section, Tab
from agents.health import Health
from agents.models import Agent, PinnedSkill, SkillBinding
from agents.skills.binding import bind_skill, unbind_skill
from agents.topology import Graph, Kind, Node, adds_to_topology
from config.accounts.caller import Caller
from config.core.console.base import page_of
from config.core.console.markup import badge
from config.core.errors import Invalid
from skills.models import Skill

SKILL = Kind(_("Skill"), _("Skills"), column=-1)
SKILLS_PER_PAGE = 20


class SearchForm(forms.Form):
    q = forms.CharField(
        required=False,
        max_length=200,
        widget=UnfoldAdminTextInputWidget({"aria-label": _("Search skills")}),
    )


class ChoiceForm(forms.Form):
    use = forms.ModelChoiceField(Skill.objects.shown(), required=False)
    remove = forms.ModelChoiceField(Skill.objects.shown(), required=False)


@agent_page("skills", "skills", tab=Tab(Section.BUILD, _("Skills"), 20))
def skills(request: HttpRequest, agent: Agent) -> HttpResponse:
    actor = Caller.of(request.user)
    if request.method == "POST":
        _choose(request, agent, actor)
        return redirect(request.path)
    bound = list(Skill.objects.with_source().filter(bindings__agent=agent).order_by("name"))
    latest = Skill.objects.with_source().filter(is_latest=True).order_by("name", "pk")
    names = [skill.name for skill in bound]
    newest = {(each.source_id, each.name): each for each in latest.filter(name__in=names)}
    search = SearchForm(request.GET)
    words = search.cleaned_data["q"] if search.is_valid() else ""
    matching = Q(name__icontains=words) | Q(description__icontains=words)
    others = latest.filter(matching, enabled=True, listed=True).exclude(name__in=names)
    context = {
        "title": _("Skills"),
        "may_edit": agent.can_be_edited_by(actor),
        "bound": [
            (s, badge(*s.standing()), None if s.is_latest else newest.get((s.source_id, s.name)))
            for s in bound
        ],
        "to_try": _other_than_live(agent),
        "search": search,
        "page": Paginator(others, SKILLS_PER_PAGE).get_page(request.GET.get("page")),
    }
    return render_agent_page(request, agent, "agents/skills.html", context)


def _other_than_live(agent: Agent) -> list[Skill]:
    """The latest version of each skill that the live version has in an older one."""
    pins = agent.current_version.snapshot.skills if agent.current_version else ()
    live = {pin.key[:2]: pin.version for pin in pins}
    latest = Skill.objects.with_source().filter(
        is_latest=True, enabled=True, listed=True, name__in=[pin.name for pin in pins]
    )
    return [skill for skill in latest if live.get(skill.key[:2], skill.version) != skill.version]


def _choose(request: HttpRequest, agent: Agent, actor: Caller) -> None:
    form = ChoiceForm(request.POST)
    chosen = form.cleaned_data if form.is_valid() else {}
    try:
        if skill := chosen.get("use"):
            bind_skill(agent.pk, skill, actor=actor)
        elif skill := chosen.get("remove"):
            unbind_skill(agent.pk, skill, actor=actor)
        else:
            raise Invalid(str(_("That skill is no longer in the catalogue.")))
    except Invalid as refusal:
        messages.error(request, refusal.message)
    else:
        messages.success(request, _("The draft is saved. Publish it for users to get the change."))


@adds_to_topology
def _skills(graph: Graph) -> None:
    drafted = [agent for agent in graph.agents if agent.pk not in graph.versions]
    pinned = PinnedSkill.objects.filter(version__in=graph.versions.values())
    uses = [
        *pinned.values_list("version__agent", "skill"),
        *SkillBinding.objects.filter(agent__in=drafted).values_list("agent", "skill"),
    ]
    rows = Skill.objects.in_bulk({skill_id for _agent, skill_id in uses})
    for agent_id, skill_id in uses:
        skill = rows[skill_id]
        text, tone = skill.standing()
        node = Node(
            SKILL, page_of(skill), f"{skill.name} v{skill.version}", Health(tone, str(text))
        )
        graph.link(graph.agent_node(agent_id), node)
