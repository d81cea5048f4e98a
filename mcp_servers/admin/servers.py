from copy import copy
from functools import partial
from typing import Any

from django.conf import settings
from django.contrib import admin, messages
from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import path
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminSelectWidget

from config.accounts.caller import Caller
from config.core.console.base import VersionedAdmin, page_of
from config.core.console.forms import VersionedForm
from config.core.console.markup import badge
from config.core.errors import Unavailable
from mcp_servers.admin.http_tools import http_tool_page, remove_tool_action
from mcp_servers.admin.openapi import openapi_page
from mcp_servers.admin.pasting import paste_servers
from mcp_servers.admin.sections import sections_for
from mcp_servers.admin.sql_tools import sql_tool_page
from mcp_servers.admin.tools import ToolInline, save_tool_from_form
from mcp_servers.calls import Endpoint
from mcp_servers.discovery import ListsOnlyToUsers, discover_tools
from mcp_servers.models import OAUTH, Authentication, Effect, McpServer, Transport
from mcp_servers.oauth.connecting import callback_path
from mcp_servers.oauth.grants import is_fully_connected
from mcp_servers.oauth.views import site_of

OAUTH_FIELDS = ("oauth_issuer", "oauth_client_id", "oauth_client_secret", "oauth_scopes")
CONNECTION_FIELDS = (
    *("transport", "url", "command", "variables"),
    *("authentication", "token", "token_header"),
    *OAUTH_FIELDS,
)
_IS_REMOTE = "['http', 'sse', 'rest'].includes(transport)"
_USES_OAUTH = f"{_IS_REMOTE} && {[kind.value for kind in OAUTH]}.includes(authentication)"
_SECRETS_OF = {"token": (Authentication.SECRET,), "oauth_client_secret": OAUTH}


class ServerForm(VersionedForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if "transport" not in self.fields:
            return
        is_code = self.instance.transport == Transport.PYTHON
        transport: Any = self.fields["transport"]
        transport.choices = [c for c in Transport.choices if (c[0] == Transport.PYTHON) == is_code]
        commands = [("", "-"), *((name, name) for name in settings.STDIO_COMMANDS)]
        self.fields["command"].widget = UnfoldAdminSelectWidget(choices=commands)
        self.fields["url"].help_text = _(
            "Such as https://ledger.example/mcp, https://erp.example/api/v2 for a REST API, or "
            "postgresql://reader@db.example:5432/erp for a database, whose password is the secret."
        )
        # A secret that the chosen kind does not use is out of sight, so it cannot be asked about.
        is_database = self.data.get("transport") == Transport.SQL
        chosen = Authentication.SECRET if is_database else self.data.get("authentication")
        for name, kinds in _SECRETS_OF.items():
            if chosen and chosen not in kinds and not self.data.get(name):
                widget: Any = self.fields[name].widget
                widget.is_cleared = widget.is_stored


def read_tools(request: HttpRequest, server: McpServer) -> HttpResponse:
    try:
        found = discover_tools(server, actor=Caller.of(request.user))
    except ListsOnlyToUsers as error:
        if server.discovered_at:
            messages.warning(request, error.message)
        return redirect(page_of(server))
    except Unavailable:
        return redirect(page_of(server))  # The page shows the reason until a reading succeeds.
    if server.is_connector:
        messages.success(request, _("“%s” answers.") % server)
        return redirect(page_of(server))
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
    add_label = _("Add an MCP server")
    form = ServerForm
    fieldsets = (
        (None, {"fields": ("name", *CONNECTION_FIELDS, "description", "online")}),
        (_("Limits"), {"fields": ("max_concurrent_calls",), "classes": ("collapse",)}),
    )
    conditional_fields = {
        "url": f"{_IS_REMOTE} || transport == 'sql'",
        "command": "transport == 'stdio'",
        "variables": "transport == 'stdio'",
        "authentication": _IS_REMOTE,
        "token": f"transport == 'sql' || {_IS_REMOTE} && authentication == 'secret'",
        "token_header": f"{_IS_REMOTE} && authentication == 'secret'",
        **dict.fromkeys(OAUTH_FIELDS, _USES_OAUTH),
    }
    final_fields = ("name",)
    change_form_template = "mcp_servers/server.html"
    list_display = ("name", "url", "tool_count", "state", "discovered_at")
    search_fields = ("name", "description")
    ordering = ("name",)

    def get_queryset(self, request: HttpRequest) -> QuerySet[McpServer]:
        listed = Q(tools__listed=True)
        unset = listed & Q(tools__effect=Effect.UNCLASSIFIED)
        counts = {"offered": Count("tools", filter=listed), "unset": Count("tools", filter=unset)}
        counts["changed"] = Count("tools", filter=Q(tools__changed_definition__isnull=False))
        return super().get_queryset(request).annotate(**counts)

    def get_urls(self) -> list[Any]:
        paste = self.admin_site.admin_view(paste_servers)
        return [
            path("paste/", paste, name="mcp_servers_mcpserver_paste"),
            path(
                "<int:pk>/sql-tool/",
                self.admin_site.admin_view(sql_tool_page),
                name="mcp_servers_sqltool",
            ),
            self.row_action("read_tools", read_tools),
            self.row_url("openapi", "openapi", openapi_page),
            self.row_url("http-tool", "http_tool", http_tool_page),
            self.row_action("remove_tool", remove_tool_action),
            *super().get_urls(),
        ]

    def save_formset(self, request: HttpRequest, form: Any, formset: Any, change: bool) -> None:
        for tool in formset.save(commit=False):
            save_tool_from_form(request, tool)

    def get_inlines(self, request: HttpRequest, obj: Any) -> list[Any]:
        return [ToolInline] if obj else []

    def get_formset_kwargs(self, request: HttpRequest, obj: Any, inline: Any, prefix: str) -> Any:
        kwargs = super().get_formset_kwargs(request, obj, inline, prefix)
        if isinstance(inline, ToolInline):
            kwargs["page_number"] = request.GET.get("page")
        return kwargs

    def render_change_form(self, request: HttpRequest, context: Any, **kwargs: Any) -> Any:
        if not self.has_change_permission(request):  # There is no input for a condition to follow.
            context["adminform"].model_admin = unconditional = copy(self)
            unconditional.conditional_fields = {}
        if server := context["original"]:
            context["sections"] = sections_for(request, list(server.tools.only("server")))
            if (endpoint := Endpoint.of(server)).needs_grant:
                context["grant"] = {
                    "is_connected": is_fully_connected(endpoint, Caller.of(request.user)),
                    "callback": server.oauth_issuer and site_of(request) + callback_path(server),
                }
        return super().render_change_form(request, context, **kwargs)

    def save_model(self, request: HttpRequest, obj: McpServer, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        if obj.transport != Transport.PYTHON and set(CONNECTION_FIELDS) & set(form.changed_data):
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
            problem = _("Could not be reached") if server.is_connector else _("Could not be read")
            return badge(problem, "bad")
        if server.changed:
            return badge(_("Changes to review"), "bad")
        return badge(_("Effects to set"), "warn") if server.unset else badge(_("Ready"), "good")
