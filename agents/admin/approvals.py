"""The Approvals tab: rules, caps, and each tool's setting for calls that no rule matches."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from agents.admin.pages import agent_page, render_agent_page
from agents.admin.rules.listing import rule_rows
from agents.admin.rules.sign_off import SIGN_OFF_FIELDS, SignOffForm, group_choices
from agents.admin.tabs import Section, Tab
from agents.models import Agent, CatalogueRule, ToolBinding
from agents.publishing import lock_agent
from config.accounts.caller import Caller
from config.core.console.paging import PagedFormSet
from mcp_servers.admin.tools import effect_badge


class BindingForm(SignOffForm):
    class Meta(SignOffForm.Meta):
        model = ToolBinding
        fields = SIGN_OFF_FIELDS

    def __init__(self, *args: Any, editable: bool, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for field in self.fields.values():
            field.disabled = not editable

    @property
    def effect(self) -> str:
        return effect_badge(self.instance.tool)


BindingFormSet = forms.inlineformset_factory(
    Agent, ToolBinding, BindingForm, PagedFormSet, extra=0, can_delete=False, edit_only=True
)


@agent_page("approvals", "approvals", tab=Tab(Section.APPROVALS, _("Rules"), 10))
def approvals(request: HttpRequest, agent: Agent) -> HttpResponse:
    editable = agent.can_be_edited_by(Caller.of(request.user))
    bindings = ToolBinding.objects.select_related("tool__server")
    options: dict[str, Any] = {
        "instance": agent,
        # Writes first: they are the ones that need a decision.
        "queryset": bindings.order_by("-tool__effect", "tool__server__name", "tool__name"),
        "page_number": request.GET.get("page"),
        "form_kwargs": {"editable": editable, "groups": group_choices()},
    }
    if request.method != "POST":
        formset = BindingFormSet(**options)
    elif not editable:
        raise PermissionDenied
    else:
        with transaction.atomic():
            lock_agent(agent.pk)
            formset = BindingFormSet(request.POST, **options)
            if formset.is_valid():
                formset.save()
                messages.success(request, _("Saved. It takes effect when the draft is published."))
                return redirect(request.get_full_path())
    floors = CatalogueRule.objects.filter(tool__in=agent.tool_bindings.values("tool"))
    context = {
        "title": _("Approvals"),
        "formset": formset,
        "editable": editable,
        "rules": rule_rows(agent.approval_rules.all()),
        "catalogue_rules": rule_rows(floors),
        "caps": agent.caps.select_related("tool__server"),
    }
    return render_agent_page(request, agent, "agents/approvals.html", context)
