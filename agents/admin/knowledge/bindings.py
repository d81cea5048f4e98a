"""An agent's Knowledge tab."""

from collections.abc import Iterable
from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminIntegerFieldWidget, UnfoldAdminSelectWidget

from agents.admin.pages import agent_page, render_agent_page
from agents.admin.snapshots import review_section
from agents.admin.tabs import Section, Tab
from agents.models import Agent, KnowledgeBase, KnowledgeBinding
from agents.publishing import lock_agent
from agents.snapshot import Snapshot
from config.accounts.caller import Caller
from config.core.console.base import page_of
from config.core.console.forms import VersionedForm


class BindingForm(VersionedForm):
    class Meta:
        model = KnowledgeBinding
        fields = ("base", "use", "passages")
        widgets = {
            "base": UnfoldAdminSelectWidget,
            "use": UnfoldAdminSelectWidget,
            "passages": UnfoldAdminIntegerFieldWidget,
        }


def _closed_to_audience(agent: Agent, bases: Iterable[KnowledgeBase]) -> list[KnowledgeBase]:
    """Those that some of the agent's users may not read, which no trial by its editors shows."""
    audience = set(agent.audience_groups.all())
    return [
        base
        for base in bases
        if not (base.open_to_everyone or (base.follows_agent and base.agent_id == agent.pk))
        and (agent.open_to_everyone or not audience <= set(base.reader_groups.all()))
    ]


@review_section("agents/knowledge/closed.html")
def closed_bases(request: HttpRequest, agent: Agent, draft: Snapshot) -> dict[str, Any] | None:
    names = [pin.name for pin in draft.knowledge]
    closed = _closed_to_audience(agent, KnowledgeBase.objects.with_access().filter(name__in=names))
    return {"closed_bases": closed} if closed else None


@agent_page("knowledge", "knowledge", tab=Tab(Section.BUILD, _("Knowledge"), 10))
def knowledge(request: HttpRequest, agent: Agent) -> HttpResponse:
    bases = KnowledgeBase.objects.with_access().filter(bindings__agent=agent).in_bulk()
    context = {
        "title": _("Knowledge"),
        "rows": [
            (row, bases[row.base_id]) for row in agent.knowledge_bindings.filter(base__in=bases)
        ],
        "closed_bases": _closed_to_audience(agent, bases.values()),
        "may_edit": agent.can_be_edited_by(Caller.of(request.user)),
    }
    return render_agent_page(request, agent, "agents/knowledge/bindings.html", context)


@agent_page("knowledge/new", "new_knowledge")
@agent_page("knowledge/<int:binding_id>", "edit_knowledge")
@transaction.atomic
def edit(request: HttpRequest, agent: Agent, binding_id: int | None = None) -> HttpResponse:
    if not lock_agent(agent.pk).can_be_edited_by(Caller.of(request.user)):
        raise PermissionDenied
    bindings = agent.knowledge_bindings.all()
    binding = (
        get_object_or_404(bindings, pk=binding_id) if binding_id else KnowledgeBinding(agent=agent)
    )
    form = BindingForm(request.POST if request.method == "POST" else None, instance=binding)
    others = bindings.exclude(pk=binding_id or 0)
    choice: Any = form.fields["base"]
    choice.queryset = KnowledgeBase.objects.exclude(bindings__in=others)
    if binding_id and "remove" in request.POST:
        binding.delete()
    elif not form.is_valid():
        context = {"title": _("Knowledge"), "form": form}
        return render_agent_page(request, agent, "agents/knowledge/binding.html", context)
    elif form.has_changed():
        form.save()
    messages.success(request, _("Saved in the draft. It takes effect when you publish."))
    return redirect(page_of(agent, "knowledge"))
