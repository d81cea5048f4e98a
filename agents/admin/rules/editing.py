"""The pages on which rules and caps are added, changed and deleted."""

from functools import partial
from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _

from agents.admin.pages import header_context
from agents.admin.rules.forms import CapForm, CatalogueRuleForm, RuleForm
from agents.admin.rules.listing import rule_rows
from agents.models import Agent, ApprovalRule, Cap, CatalogueRule
from config.accounts.caller import Caller
from config.core.console.base import VersionedAdmin, page_of
from config.core.forms import as_id
from mcp_servers.admin.sections import catalogue_section


class SentenceAdmin(VersionedAdmin):
    """Its form reads back as a sentence while it is filled in: see `live_form.js`."""

    change_form_template = "agents/rules/change_form.html"
    editor_template = "agents/rules/rule_editor.html"
    takes_effect: Any

    def agent_of(self, request: HttpRequest, row: Any) -> Agent | None:
        return None

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        return ()  # The editor's template lays the fields out.

    def get_form(self, request: HttpRequest, obj: Any = None, *args: Any, **kwargs: Any) -> Any:
        return partial(self.form, agent=self.agent_of(request, obj))

    def changeform_view(self, request: HttpRequest, object_id: Any = None, *args: Any) -> Any:
        if "preview" not in request.POST:
            return super().changeform_view(request, object_id, *args)
        row = get_object_or_404(self.model, pk=as_id(object_id)) if object_id else None
        if not (
            self.has_change_permission(request, row) if row else self.has_add_permission(request)
        ):
            raise PermissionDenied
        form = self.get_form(request, row)(request.POST.copy(), instance=row)
        form.data["opened"] = form["opened"].initial or ""  # Only a save can be stale.
        sentence = str(form.instance) if form.is_valid() else ""
        context = {"form": form, "sentence": sentence, "is_preview": True}
        return render(request, self.editor_template, context)

    def render_change_form(self, request: HttpRequest, context: Any, **kwargs: Any) -> Any:
        form, row = context["adminform"].form, context["original"]
        context.update(form=form, sentence=str(row) if row and not form.errors else "")
        if agent := self.agent_of(request, row):
            context.update(header_context(request, agent, current="approvals"))
        return super().render_change_form(request, context, **kwargs)

    def list_of(self, row: Any) -> str:
        return f"admin:{self.opts.app_label}_{self.opts.model_name}_changelist"

    def response_add(self, request: HttpRequest, obj: Any, *args: Any) -> HttpResponse:
        return self.response_change(request, obj)

    def response_change(self, request: HttpRequest, obj: Any) -> HttpResponse:
        messages.success(request, _("Saved. %s") % self.takes_effect)
        return redirect(self.list_of(obj))


@admin.register(CatalogueRule)
class CatalogueRuleAdmin(SentenceAdmin):
    form = CatalogueRuleForm
    add_label = _("Add a catalogue rule")
    takes_effect = _("A catalogue rule binds every agent that uses the tool, from the next call.")
    list_display = ("sentence", "tool", "reason", "updated_at")
    list_filter = ("tool__server", "mode")
    list_select_related = ("tool__server", "approvers", "escalate_to")
    search_fields = ("tool__name", "tool__server__name", "reason")

    @admin.display(description=_("rule"))
    def sentence(self, rule: CatalogueRule) -> str:
        return str(rule)


@catalogue_section("agents/rules/of_catalogue.html")
def catalogue_rules(request: HttpRequest, tools: list[Any]) -> dict[str, Any]:
    return {
        "rows": rule_rows(CatalogueRule.objects.filter(tool__in=tools)),
        "editable": request.user.has_perm("agents.change_cataloguerule"),
        "only_tool": tools[0] if len(tools) == 1 else None,
    }


class DraftPartAdmin(SentenceAdmin):
    """A row of one agent's draft. It is listed on that agent's Approvals tab."""

    takes_effect = _("Changes take effect when the draft is published.")

    def agent_of(self, request: HttpRequest, row: Any) -> Agent | None:
        if row:
            return row.agent
        # The menu of every page asks too, and names no agent.
        agent_id = as_id(request.GET.get("agent", ""))
        return Agent.objects.filter(pk=agent_id).first() if agent_id else None

    def _is_editor(self, request: HttpRequest, row: Any) -> bool:
        agent = self.agent_of(request, row)
        return agent is not None and agent.can_be_edited_by(Caller.of(request.user))

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self._is_editor(request, None)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self._is_editor(request, obj)

    has_delete_permission = has_change_permission

    def get_object(self, request: HttpRequest, object_id: str, from_field: Any = None) -> Any:
        if request.method == "POST":
            # The agent first, as publishing and importing lock it.
            row = self.model.objects.filter(pk=as_id(object_id))
            Agent.objects.select_for_update(no_key=True).filter(pk__in=row.values("agent")).first()
        return super().get_object(request, object_id, from_field)

    def list_of(self, row: Any) -> str:
        return page_of(row.agent, "approvals")

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return redirect("admin:agents_agent_changelist")

    def delete_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> Any:
        row = get_object_or_404(self.model, pk=as_id(object_id))
        response = super().delete_view(request, object_id, extra_context)
        return redirect(self.list_of(row)) if response.status_code == 302 else response


@admin.register(ApprovalRule)
class ApprovalRuleAdmin(DraftPartAdmin):
    form = RuleForm
    add_label = _("Add a rule")


@admin.register(Cap)
class CapAdmin(DraftPartAdmin):
    form = CapForm
    add_label = _("Add a daily cap")
    editor_template = "agents/rules/cap_editor.html"
