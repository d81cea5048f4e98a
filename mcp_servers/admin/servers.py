from collections.abc import Mapping
from functools import partial
from typing import Any

from django.contrib import admin, messages
from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from config.accounts.caller import Caller
from config.core.console.base import VersionedAdmin, page_of
from config.core.console.forms import VersionedForm
from config.core.console.markup import badge
from config.core.errors import Unavailable
from mcp_servers.admin.sections import sections_for
from mcp_servers.admin.tools import ToolInline
from mcp_servers.discovery import discover_tools
from mcp_servers.models import Effect, McpServer


class ServerForm(VersionedForm):
    def destination(self, values: Mapping[str, Any]) -> object:
        return values.get("url")


def read_tools(request: HttpRequest, server: McpServer) -> HttpResponse:
    try:
        found = discover_tools(server, actor=Caller.of(request.user))
    except Unavailable:
        return redirect(page_of(server))  # The page shows the reason until a reading succeeds.
    kinds = (
        (_("New: %s."), found.added),
        (_("Changed: %s."), found.changed),
        (_("No longer offered: %s."), found.removed),
    )
    news = [text % Truncator(", ".join(names)).chars(300) for text, names in kinds if names]
    summary = " ".join(news) or _("Nothing has changed.")
    messages.success(request, _("The tools were read. %s") % summary)
    return redirect(page_of(server))


@admin.register(McpServer)
class ServerAdmin(VersionedAdmin):
    form = ServerForm
    add_label = _("Add an MCP server")
    fields = ("name", "url", "token", "description", "online")
    final_fields = ("name",)
    change_form_template = "mcp_servers/server.html"
    list_display = ("name", "url", "tool_count", "state", "discovered_at")
    search_fields = ("name", "description")
    ordering = ("name",)

    def get_queryset(self, request: HttpRequest) -> QuerySet[McpServer]:
        listed = Q(tools__listed=True)
        unset = listed & Q(tools__effect=Effect.UNCLASSIFIED)
        counts = {"offered": Count("tools", filter=listed), "unset": Count("tools", filter=unset)}
        return super().get_queryset(request).annotate(**counts)

    def get_urls(self) -> list[Any]:
        return [self.row_action("read_tools", read_tools), *super().get_urls()]

    def get_inlines(self, request: HttpRequest, obj: Any) -> list[Any]:
        return [ToolInline] if obj else []

    def get_formset_kwargs(self, request: HttpRequest, obj: Any, inline: Any, prefix: str) -> Any:
        kwargs = super().get_formset_kwargs(request, obj, inline, prefix)
        if isinstance(inline, ToolInline):
            kwargs["page_number"] = request.GET.get("page")
        return kwargs

    def render_change_form(self, request: HttpRequest, context: Any, **kwargs: Any) -> Any:
        if server := context["original"]:
            context["sections"] = sections_for(request, list(server.tools.only("server")))
        return super().render_change_form(request, context, **kwargs)

    def save_model(self, request: HttpRequest, obj: McpServer, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        if {"url", "token"} & set(form.changed_data):
            # After the commit: the server may be slow, and it is kept even if it does not answer.
            transaction.on_commit(partial(read_tools, request, obj))

    @admin.display(description=_("tools"), ordering="offered")
    def tool_count(self, server: Any) -> int:
        return server.offered

    @admin.display(description=_("state"))
    def state(self, server: Any) -> str:
        if not server.online:
            return badge(_("Offline"))
        if server.discovery_error:
            return badge(_("Could not be read"), "bad")
        return badge(_("Effects to set"), "warn") if server.unset else badge(_("Ready"), "good")
