"""The Sub-agents tab, and sub-agents in the topology."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext_lazy as _
from unfold.widgets import (
    UnfoldAdminSelectWidget,
    UnfoldAdminTextareaWidget,
    UnfoldAdminTextInputWidget,
)

from agents.admin.pages import agent_page, render_agent_page
from agents.admin.tabs import Section, Tab
from agents.drafts import snapshot_draft
from agents.health import Health
from agents.models import Agent, AgentVersion, StopSwitch, Subagent
from agents.models.subagent import description_of
from agents.publishing import lock_agent
from agents.snapshot import SubagentPin
from agents.subagents.checks import nesting_problems, unusable_subagents
from agents.topology import Graph, Kind, Node, adds_to_topology
from config.accounts.caller import Caller
from config.core.console.base import page_of
from config.core.console.forms import MultilineField, VersionedForm
from config.core.forms import posted

SUBAGENT = Kind(_("Sub-agent"), _("Sub-agents"), column=1)

_WIDGETS = {
    "name": UnfoldAdminTextInputWidget,
    "description": UnfoldAdminTextInputWidget,
    "published": UnfoldAdminSelectWidget,
    "prompt": UnfoldAdminTextareaWidget({"rows": 8}),
}


class PublishedForm(VersionedForm):
    class Meta:
        model = Subagent
        fields = ("published", "name", "description")
        widgets = _WIDGETS
        help_texts = {
            "published": _("It works under its own rules, and only for people who may use it."),
            "name": _("Left empty, it is that agent's own."),
            "description": _("When to hand work over. Left empty, it is that agent's description."),
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        choice: Any = self.fields["published"]
        others = Agent.objects.exclude(current_version=None).exclude(pk=self.instance.agent_id)
        choice.queryset = others.defer("prompt", "standing_notes")
        choice.label_from_instance = lambda agent: agent.name_and_slug
        choice.required, choice.empty_label = True, _("Choose…")
        self.fields["name"].required = self.fields["description"].required = False

    def clean(self) -> dict[str, Any]:
        values = super().clean()
        if not self.errors:
            values["name"] = values["name"] or values["published"].slug
            values["description"] = values["description"] or description_of(values["published"])
        return values


class DeclaredForm(VersionedForm):
    tools = forms.MultipleChoiceField(
        label=_("Tools"), required=False, widget=forms.CheckboxSelectMultiple
    )

    class Meta:
        model = Subagent
        fields = ("name", "description", "prompt", "tools")
        field_classes = {"prompt": MultilineField}
        widgets = _WIDGETS
        help_texts = {
            "name": _("Letters, digits and hyphens, such as invoice-checker."),
            "prompt": _("It sees these and its task, and none of the conversation."),
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["prompt"].required = True
        bindings = self.instance.agent.tool_bindings.select_related("tool__server")
        labels = {key: _("%s (the agent no longer has it)") % key for key in self.instance.tools}
        for tool in (binding.tool for binding in bindings):
            labels[tool.key] = f"{tool.key} ({tool.get_effect_display().lower()})"
        tools: Any = self.fields["tools"]
        tools.choices = sorted(labels.items())


@agent_page("subagents", "subagents", tab=Tab(Section.BUILD, _("Sub-agents"), 30))
def subagents(request: HttpRequest, agent: Agent) -> HttpResponse:
    draft, live = snapshot_draft(agent), agent.current_version
    pinned = {pin.agent: pin.version for pin in live.snapshot.subagents} if live else {}
    rows = agent.subagents.select_related("published__current_version")
    pins = [(row, row.as_pin()) for row in rows]
    context = {
        "title": _("Sub-agents"),
        "rows": [(row, pin, pinned.get(pin.agent)) for row, pin in pins],
        "problems": [*unusable_subagents(draft), *nesting_problems(draft, agent.slug)],
        "may_edit": agent.can_be_edited_by(Caller.of(request.user)),
    }
    return render_agent_page(request, agent, "agents/subagents/list.html", context)


@agent_page("subagents/new", "new_subagent")
@agent_page("subagents/<int:subagent_id>", "edit_subagent")
@transaction.atomic
def edit(request: HttpRequest, agent: Agent, subagent_id: int | None = None) -> HttpResponse:
    if not lock_agent(agent.pk).can_be_edited_by(Caller.of(request.user)):
        raise PermissionDenied
    if subagent_id is None:
        row, is_published = Subagent(agent=agent), "published" in request.GET
    else:
        row = get_object_or_404(agent.subagents, pk=subagent_id)
        is_published = row.published_id is not None
    form_class = PublishedForm if is_published else DeclaredForm
    form = form_class(posted(request), instance=row)
    if row.pk and "remove" in request.POST:
        row.delete()
    elif not form.is_valid():
        context = {"title": _("Sub-agent"), "form": form}
        return render_agent_page(request, agent, "agents/subagents/form.html", context)
    elif form.has_changed():
        form.save()
    messages.success(request, _("Saved in the draft. It takes effect when you publish."))
    return redirect(page_of(agent, "subagents"))


@adds_to_topology
def _subagents(graph: Graph) -> None:
    parents = {agent.pk: agent for agent in graph.agents}
    versions = AgentVersion.objects.filter(pk__in=[each.pk for each in graph.versions.values()])
    uses = [(each.agent_id, pin) for each in versions for pin in each.snapshot.subagents]
    drafted = Subagent.objects.filter(agent__in=parents.keys() - graph.versions.keys())
    uses += [(r.agent_id, r.as_pin()) for r in drafted.select_related("published__current_version")]
    named = Agent.objects.filter(slug__in={pin.agent for _parent, pin in uses})
    children = {child.slug: child for child in named.select_related("current_version")}
    for parent_id, pin in uses:
        if (child := children.get(pin.agent)) is None:
            path = f"{page_of(parents[parent_id], 'subagents')}#{pin.name}"
            node = Node(SUBAGENT, path, pin.name, Health("good", str(_("Declared by the agent"))))
        elif child.pk in parents:
            node = graph.agent_node(child.pk)
        else:
            label = child.name_and_slug
            node = Node(SUBAGENT, page_of(child, "topology"), label, _health(graph, child, pin))
        graph.link(graph.agent_node(parent_id), node)


def _health(graph: Graph, child: Agent, pin: SubagentPin) -> Health:
    if graph.checkup.is_stopped(StopSwitch.Scope.AGENT, child.slug):
        return Health("bad", str(_("Stopped")))
    live = child.current_version.number if child.current_version else 0
    if live == pin.version:
        return Health("good", _("Live v%d") % live)
    return Health(
        "warn", _("Pinned v%(pinned)d, live v%(live)d") % {"pinned": pin.version, "live": live}
    )
