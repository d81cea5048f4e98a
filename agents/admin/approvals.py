"""The Approvals tab: each tool's setting for calls that no rule matches."""

from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth.models import Group
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminIntegerFieldWidget, UnfoldAdminSelectWidget

from agents.admin.pages import agent_page, render_agent_page
from agents.models import Agent, ToolBinding
from config.accounts.caller import Caller
from config.core.console.forms import VersionedForm
from config.core.console.paging import PagedFormSet
from mcp_servers.admin.tools import effect_badge

_CHOICES = ("mode", "approvers", "escalate_to")
_NUMBERS = ("quorum", "expires_in_minutes", "escalate_after_minutes")


class BindingForm(VersionedForm):
    class Meta:
        model = ToolBinding
        fields = (*_CHOICES, *_NUMBERS)
        widgets = {
            **dict.fromkeys(_CHOICES, UnfoldAdminSelectWidget),
            **dict.fromkeys(_NUMBERS, UnfoldAdminIntegerFieldWidget),
        }

    def __init__(self, *args: Any, editable: bool, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        fields: dict[str, Any] = self.fields
        for name, empty in (("approvers", _("The person who asked")), ("escalate_to", _("Nobody"))):
            fields[name].queryset = Group.objects.order_by("name")
            fields[name].empty_label = empty
        for field in fields.values():
            field.disabled = not editable

    @property
    def effect(self) -> str:
        return effect_badge(self.instance.tool)


BindingFormSet = forms.inlineformset_factory(
    Agent, ToolBinding, BindingForm, PagedFormSet, extra=0, can_delete=False, edit_only=True
)


@agent_page("approvals", "approvals", tab=_("Approvals"), order=10)
def approvals(request: HttpRequest, agent: Agent) -> HttpResponse:
    editable = agent.can_be_edited_by(Caller.of(request.user))
    bindings = ToolBinding.objects.select_related("tool__server")
    options: dict[str, Any] = {
        "instance": agent,
        # Writes first: they are the ones that need a decision.
        "queryset": bindings.order_by("-tool__effect", "tool__server__name", "tool__name"),
        "page_number": request.GET.get("page"),
        "form_kwargs": {"editable": editable},
    }
    if request.method != "POST":
        formset = BindingFormSet(**options)
    elif not editable:
        raise PermissionDenied
    else:
        with transaction.atomic():
            # The same lock as the Draft tab and publishing take.
            Agent.objects.select_for_update(no_key=True).get(pk=agent.pk)
            formset = BindingFormSet(request.POST, **options)
            if formset.is_valid():
                formset.save()
                messages.success(request, _("Saved. It takes effect when the draft is published."))
                return redirect(request.get_full_path())
    context = {"title": _("Approvals"), "formset": formset, "editable": editable}
    return render_agent_page(request, agent, "agents/approvals.html", context)
