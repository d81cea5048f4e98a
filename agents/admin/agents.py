"""The list of agents, and the Draft tab."""

from typing import Any

from django.contrib import admin
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.utils.html import format_html_join
from django.utils.translation import gettext_lazy as _

from agents.admin.beside_draft import side_panels
from agents.admin.bundles import import_page
from agents.admin.draft_form import DraftForm
from agents.admin.history import entries_about_parts
from agents.admin.json_field import ExactJSONFormField
from agents.admin.owned import OwnedAdmin
from agents.admin.pages import PAGES, header_context, render_agent_page
from agents.admin.starting import starting_values
from agents.admin.state import standings_of
from agents.models import Agent, LanguageModel
from config.accounts.caller import Caller
from config.core.console.base import TUCKED_AWAY
from mcp_servers.admin.tools import effect_badge

_AT_ONCE = _("This takes effect when you save, without publishing.")
_LIMITS = ("max_steps", "timeout_seconds", "max_tokens", "temperature", "top_p")


@admin.register(Agent)
class AgentAdmin(OwnedAdmin):
    form = DraftForm
    add_label = _("New agent")
    final_fields = ("slug",)
    prepopulated_fields = {"slug": ("name",)}
    change_form_template = "agents/draft.html"
    list_display = ("name", "state", "model", "owner", "updated_at")
    list_select_related = ("model", "owner")
    list_per_page = 25
    search_fields = ("name", "slug", "description")

    def get_urls(self) -> list[Any]:
        pages = [self.row_url(page.route, page.name, page.view) for page in PAGES]
        pages.append(self.page_url("import/", "import", import_page))
        return [*pages, *super().get_urls()]

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        tools = "tools" if obj is None or self.has_change_permission(request, obj) else "tool_list"
        audience = ("open_to_everyone", "audience_groups", "requestable")
        return (
            (
                None,
                {"fields": ("name", "slug", "description", "prompt", "model", tools, "calculator")},
            ),
            (_("Who can use it"), {"fields": audience, "description": _AT_ONCE}),
            (_("Publishing"), {"fields": ("requires_review",)}),
            (
                _("Notes and suggested questions"),
                {"fields": ("standing_notes", "starter_prompts"), **TUCKED_AWAY},
            ),
            (_("Structured output"), {"fields": ("output_schema",), **TUCKED_AWAY}),
            (_("Who can edit it"), {"fields": ("owner", "owner_group"), **TUCKED_AWAY}),
            (_("Limits"), {"fields": _LIMITS, **TUCKED_AWAY}),
        )

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name == "output_schema":
            return db_field.formfield(form_class=ExactJSONFormField)
        return super().formfield_for_dbfield(db_field, request, **kwargs)

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        models = LanguageModel.objects.values_list("pk", flat=True)[:2]
        usual = {"model": models[0] if len(models) == 1 else None, "calculator": True}
        return super().get_changeform_initial_data(request) | usual | starting_values(request)

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        listing = super().get_changelist_instance(request)
        standings = standings_of([agent.pk for agent in listing.result_list])
        for agent in listing.result_list:
            agent.standing = standings.get(agent.pk)
        return listing

    def render_change_form(self, request: HttpRequest, context: Any, **kwargs: Any) -> Any:
        if original := context["original"]:
            # Read again: a form that was refused has left its values on the instance.
            context.update(header_context(request, Agent.objects.get(pk=original.pk)))
            context["side_panels"] = side_panels(request, context["agent"])
        context["has_models"] = LanguageModel.objects.exists()
        return super().render_change_form(request, context, **kwargs)

    def history_entries(self, request: HttpRequest, row: Agent) -> Q:
        parts = entries_about_parts(row, Caller.of(request.user))
        return super().history_entries(request, row) | parts

    def render_history(self, request: HttpRequest, row: Agent, context: Any) -> HttpResponse:
        return render_agent_page(request, row, "agents/history.html", context)

    def save_model(self, request: HttpRequest, obj: Agent, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        form.save_tools()

    @admin.display(description=_("state"))
    def state(self, agent: Any) -> str:
        return agent.standing.badges if agent.standing else ""

    @admin.display(description=_("tools"))
    def tool_list(self, agent: Agent) -> str:
        tools = (binding.tool for binding in agent.tool_bindings.select_related("tool__server"))
        lines = ((tool.key, effect_badge(tool)) for tool in tools)
        return format_html_join("", '<p class="cs-line">{} {}</p>', lines) or "-"
