from contextlib import suppress

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_post_parameters

from config.accounts.caller import Caller
from config.core.console.base import page_of, render_page
from config.core.errors import Problems, Unavailable
from mcp_servers.discovery import discover_tools
from mcp_servers.models import McpServer
from mcp_servers.pasting import add_pasted_servers


@sensitive_post_parameters()
def paste_servers(request: HttpRequest) -> HttpResponse:
    if not request.user.has_perm("mcp_servers.add_mcpserver"):
        raise PermissionDenied
    problems: list[str] = []
    if request.method == "POST":
        actor = Caller.of(request.user)
        try:
            servers = add_pasted_servers(request.POST.get("json", ""), actor=actor)
        except Problems as refusal:
            problems = refusal.problems
        else:
            for server in (server for server in servers if server.online):
                with suppress(Unavailable):  # Its page shows the reason.
                    discover_tools(server, actor=actor)
            names = ", ".join(server.name for server in servers)
            messages.success(request, _("Added: %s. Now set each tool's effect.") % names)
            is_one = len(servers) == 1
            return redirect(
                page_of(servers[0]) if is_one else "admin:mcp_servers_mcpserver_changelist"
            )
    context = {"opts": McpServer._meta, "title": _("Paste servers"), "problems": problems}
    return render_page(request, "mcp_servers/paste.html", context, status=400 if problems else 200)
