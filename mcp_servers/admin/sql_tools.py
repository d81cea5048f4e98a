"""The page on which an integrator writes, tries and saves a SQL tool."""

from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext as _

from config.accounts.caller import Caller
from config.core import exact_json
from config.core.console.base import page_of, render_page
from config.core.errors import Forbidden, Invalid, Refusal
from config.core.forms import posted
from config.core.text import cut_short
from mcp_servers.admin.sql_form import SqlToolForm
from mcp_servers.admin.tools import chosen_tool
from mcp_servers.connectors.sql.authoring import require_database, save_sql_tool, try_sql_tool
from mcp_servers.models import McpServer

SHOWN_CELL_LENGTH = 200


def sql_tool_page(request: HttpRequest, pk: int) -> HttpResponse:
    server, actor = get_object_or_404(McpServer, pk=pk), Caller.of(request.user)
    try:
        require_database(server, actor)
    except Forbidden:
        raise PermissionDenied from None
    except Invalid as refusal:
        messages.error(request, refusal.message)
        return redirect(page_of(server))
    tool = chosen_tool(request, server)
    form = SqlToolForm(posted(request), server, tool)
    title = _("Change the query “%s”") % tool.name if tool else _("Add a query")
    context = {"opts": McpServer._meta, "original": server, "title": title, "form": form}
    if form.is_valid() and not form.new_names:
        try:
            if "try" not in request.POST:
                return _save(request, server, form, actor)
            context["trial"] = _try(server, form, actor)
        except Refusal as refusal:
            form.show(refusal)
    return render_page(
        request, "mcp_servers/sql_tool.html", context, status=400 if form.errors else 200
    )


def _save(
    request: HttpRequest, server: McpServer, form: SqlToolForm, actor: Caller
) -> HttpResponse:
    tool = form.as_tool()
    defined = save_sql_tool(server, tool, actor=actor, replaces=form.cleaned_data["replaces"])
    if defined.to_accept:
        messages.warning(request, _("Saved, but published rules keep it from taking effect."))
        return redirect(page_of(server.tools.get(name=tool.name)))
    if defined.to_review:
        messages.warning(request, _("It counts as a write until a second person has reviewed it."))
    messages.success(request, _("The query “%s” was saved.") % tool.name)
    return redirect(page_of(server))


def _try(server: McpServer, form: SqlToolForm, actor: Caller) -> dict[str, Any]:
    tool = form.as_tool()
    trial = try_sql_tool(server, tool, form.trial_arguments(tool), actor=actor)
    rows = [[_cell(value) for value in row.values()] for row in trial.rows]
    return {"columns": trial.columns, "rows": rows, "has_more": trial.has_more}


def _cell(value: object) -> str:
    text = value if isinstance(value, str) else "" if value is None else exact_json.dumps(value)
    return cut_short(text, SHOWN_CELL_LENGTH)
