"""The tools that only some groups and people may call."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from agents.admin.business.picking import Lines
from agents.models import ToolRestriction
from config.core.console.base import VersionedAdmin
from mcp_servers.admin.sections import catalogue_section, is_tool_page
from mcp_servers.models import Tool


@admin.register(ToolRestriction)
class ToolRestrictionAdmin(VersionedAdmin):
    add_label = _("Restrict a tool")
    fields = ("tool", "groups", "people", "requestable")
    final_fields = ("tool",)
    list_display = ("tool", "callers", "requestable")
    search_fields = ("tool__name", "tool__server__name")

    def get_queryset(self, request: HttpRequest) -> QuerySet[ToolRestriction]:
        rows = ToolRestriction.objects.select_related("tool__server")
        return rows.prefetch_related("groups", "people")

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name == "people":
            return db_field.formfield(
                to_field_name="username",
                widget=Lines({"rows": 3}),
                help_text=_("One username per line. Administrators must be named too."),
                error_messages={"invalid_choice": _("Nobody has the username %(value)s.")},
            )
        if db_field.name == "tool":
            kwargs["queryset"] = Tool.objects.filter(restriction=None).select_related("server")
        return super().formfield_for_dbfield(db_field, request, **kwargs)

    @admin.display(description=_("who may call it"))
    def callers(self, row: ToolRestriction) -> str:
        return ", ".join(map(str, [*row.groups.all(), *row.people.all()])) or "-"


@catalogue_section("access/of_tool.html")
def restriction(request: HttpRequest, tools: list[Tool]) -> dict[str, Any]:
    if not is_tool_page(request):
        return {}
    return {"tool": tools[0], "editable": request.user.has_perm("agents.change_toolrestriction")}
