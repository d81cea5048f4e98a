"""An agent's Scope tab."""

from collections import defaultdict
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext_lazy as _

from agents.admin.business.picking import CodesField, summary
from agents.admin.pages import agent_page, render_agent_page
from agents.admin.tabs import Section, Tab
from agents.business.live import values_of
from agents.business.rights import lift_scope, save_scope
from agents.models import Agent, AgentScope, Declaration, ObjectKind
from agents.publishing import lock_agent
from config.accounts.caller import Caller
from config.core.console.base import page_of
from config.core.console.forms import VersionedForm
from config.core.forms import posted


class ScopeForm(VersionedForm):
    codes = forms.Field()

    class Meta:
        model = AgentScope
        fields = ("codes",)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["codes"] = CodesField(values_of(self.instance.kind), self.instance.codes)


@agent_page("scope", "scope", tab=Tab(Section.APPROVALS, _("Scope"), 20))
def scope(request: HttpRequest, agent: Agent) -> HttpResponse:
    chosen, guarded = dict(agent.scopes.values_list("kind", "codes")), defaultdict(list)
    declared = Declaration.objects.filter(tool__bindings__agent=agent)
    for row in declared.select_related("tool__server"):
        guarded[row.kind_id].append(row)
    rows = [
        (kind, kind.pk in chosen and summary(values_of(kind), chosen[kind.pk]), guarded[kind.pk])
        for kind in ObjectKind.objects.all()
    ]
    context = {
        "title": _("Scope"),
        "rows": sorted(rows, key=lambda row: not (row[1] or row[2])),
        "may_edit": agent.can_be_edited_by(Caller.of(request.user)),
    }
    return render_agent_page(request, agent, "agents/business/scopes.html", context)


@agent_page("scope/<int:kind_id>", "edit_scope")
@transaction.atomic
def edit(request: HttpRequest, agent: Agent, kind_id: int) -> HttpResponse:
    actor = Caller.of(request.user)
    if not lock_agent(agent.pk).can_be_edited_by(actor):
        raise PermissionDenied
    kind = get_object_or_404(ObjectKind, pk=kind_id)
    row = agent.scopes.filter(kind=kind).first() or AgentScope(agent=agent, kind=kind)
    form = ScopeForm(posted(request), instance=row)
    if row.pk and "remove" in request.POST:
        lift_scope(row, actor=actor)
    elif not form.is_valid():
        context = {"title": _("Scope"), "form": form, "kind": kind}
        return render_agent_page(request, agent, "agents/business/scope.html", context)
    elif form.has_changed():
        save_scope(row, actor=actor)
    messages.success(request, _("Saved. It applies from the next call, without publishing."))
    return redirect(page_of(agent, "scope"))
