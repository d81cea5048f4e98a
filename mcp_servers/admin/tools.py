"""Tools come from their server. An integrator says what each one does."""

from typing import Any, Protocol

from django.contrib import admin, messages
from django.core.exceptions import ValidationError
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from unfold.admin import TabularInline

from config.accounts.caller import Caller
from config.core import exact_json
from config.core.console.base import VersionedAdmin, page_of
from config.core.console.forms import VersionedForm
from config.core.console.history import entries_about
from config.core.console.markup import Tone, badge
from config.core.console.paging import PagedFormSet
from config.core.console.word_diff import word_diff
from config.core.errors import Conflict, Problems
from config.core.forms import as_id
from mcp_servers.admin.sections import sections_for
from mcp_servers.definitions import accept_definition, objections_to
from mcp_servers.effects import save_tool
from mcp_servers.lookup_reads import why_it_must_read
from mcp_servers.models import Effect, FactLookup, McpServer, Tool
from mcp_servers.python.toolkits import declared_effect


class HasEffect(Protocol):
    @property
    def effect(self) -> str: ...


def effect_badge(tool: HasEffect) -> str:
    tones: dict[str, Tone] = {Effect.READ: "good", Effect.WRITE: "warn"}
    return badge(Effect(tool.effect).label, tones.get(tool.effect, "plain"))


def chosen_tool(request: HttpRequest, server: McpServer) -> Tool | None:
    """The one that the address names with `?tool=`, if it names any."""
    if "tool" not in request.GET:
        return None
    return get_object_or_404(server.tools, pk=as_id(request.GET["tool"]))


def save_tool_from_form(request: HttpRequest, tool: Tool) -> None:
    if save_tool(tool, actor=Caller.of(request.user)):
        message = _("%s stays a write until a second person has approved the review request.")
        messages.warning(request, message % tool.key)


def accept_change(request: HttpRequest, tool: Tool) -> HttpResponse:
    reviewed = request.POST.get("reviewed", "")
    try:
        accept_definition(tool.pk, actor=Caller.of(request.user), reviewed_hash=reviewed)
    except (Conflict, Problems) as refusal:
        messages.error(request, refusal.message)
    else:
        messages.success(request, _("The change was accepted."))
    return redirect(page_of(tool))


def _change_of(tool: Tool) -> dict[str, Any]:
    new = tool.changed_definition or {}
    schemas = [
        exact_json.dumps(schema, indent=2) for schema in (tool.input_schema, new["input_schema"])
    ]
    pairs = {_("Description"): [tool.description, new["description"]], _("Arguments"): schemas}
    return {
        "differences": [
            (title, word_diff(*pair)) for title, pair in pairs.items() if len(set(pair)) > 1
        ],
        "objections": objections_to(tool),
    }


class ToolForm(VersionedForm):
    """The server's hint fills in an effect that is not set. It counts once a person saves it."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.is_suggested = self.instance.effect == Effect.UNCLASSIFIED and "effect" in self.fields
        if self.is_suggested:
            self.initial["effect"] = Effect.READ if self.instance.read_only_hint else Effect.WRITE
            self.fields["effect"].help_text = _("Suggested by the server. Check it, then save.")
        if "effect" in self.fields and self.instance.pk and declared_effect(self.instance):
            self.fields["effect"].disabled = True
            self.fields["effect"].help_text = _("Its code declares this.")

    def has_changed(self) -> bool:
        return self.is_suggested or super().has_changed()

    def clean_effect(self) -> str:
        effect = self.cleaned_data["effect"]
        if effect != Effect.READ and (problem := why_it_must_read(self.instance)):
            raise ValidationError(problem)
        return effect


class ToolFormSet(PagedFormSet):
    @property
    def has_suggestions(self) -> bool:
        forms: list[Any] = self.forms
        return any(form.is_suggested for form in forms)


class ToolInline(TabularInline):
    model = Tool
    form = ToolForm
    formset = ToolFormSet
    template = "mcp_servers/tools.html"
    fields = ("effect", "timeout_seconds", "enabled")
    can_delete = False

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


@admin.register(Tool)
class ToolAdmin(VersionedAdmin):
    form = ToolForm
    change_form_template = "mcp_servers/tool.html"
    list_display = ("name", "server", "effect_label", "enabled", "listed")
    list_filter = ("server", "effect")
    list_select_related = ("server",)
    search_fields = ("name", "description")
    readonly_fields = ("server", "name", "description", "listed", "arguments")
    fieldsets = (
        (None, {"fields": ("server", "name", "description", "listed")}),
        (_("Settings"), {"fields": ("effect", "enabled", "timeout_seconds", "case_key")}),
        (_("Definition"), {"fields": ("arguments",), "classes": ("collapse",)}),
    )

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def get_urls(self) -> list[Any]:
        return [self.row_action("accept", accept_change), *super().get_urls()]

    def save_model(self, request: HttpRequest, obj: Tool, form: Any, change: bool) -> None:
        if form.has_changed():
            save_tool_from_form(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def history_entries(self, request: HttpRequest, row: Tool) -> Q:
        lookups = entries_about(FactLookup.history.filter(tool_id=row.pk), FactLookup)
        return super().history_entries(request, row) | lookups

    def render_change_form(self, request: HttpRequest, context: Any, **kwargs: Any) -> Any:
        context["sections"] = sections_for(request, [context["original"]])
        if context["original"].changed_definition:
            context["definition_change"] = _change_of(context["original"])
        return super().render_change_form(request, context, **kwargs)

    @admin.display(description=_("effect"), ordering="effect")
    def effect_label(self, tool: Tool) -> str:
        return effect_badge(tool)

    @admin.display(description=_("arguments"))
    def arguments(self, tool: Tool) -> str:
        schema = exact_json.dumps(tool.input_schema, indent=2)
        return format_html('<pre class="cs-code">{}</pre>', schema)
