"""The page that imports an OpenAPI file into a REST server."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _
from unfold.widgets import (
    UnfoldAdminFileFieldWidget,
    UnfoldAdminTextareaWidget,
)

from config.accounts.caller import Caller
from config.core.console.forms import MultilineField
from config.core.errors import Refusal
from mcp_servers.admin.http_tools import of_a_rest_server, render_rest_page
from mcp_servers.connectors.rest.documents import MAX_FILE_BYTES, MAX_FILE_MB
from mcp_servers.connectors.rest.importing import fixed_values, import_openapi
from mcp_servers.models import McpServer


class OpenApiForm(forms.Form):
    file = forms.FileField(
        label=_("OpenAPI file"),
        help_text=format_lazy(
            _("OpenAPI 3.0, 3.1 or Swagger 2.0, as JSON or YAML, up to {mb} MB."), mb=MAX_FILE_MB
        ),
        widget=UnfoldAdminFileFieldWidget({"accept": ".json,.yaml,.yml"}),
    )
    fixed = MultilineField(
        label=_("Fixed values"),
        help_text=_(
            "Parameters that no model should choose, one a line, such as tenant-id=42. "
            "They are shown in the console, so enter no secret."
        ),
        required=False,
        widget=UnfoldAdminTextareaWidget({"rows": 2}),
    )
    replace_all = forms.BooleanField(
        label=_("Remove the tools that are not in this file"), required=False
    )


@of_a_rest_server
def openapi_page(request: HttpRequest, server: McpServer) -> HttpResponse:
    form = OpenApiForm(*((request.POST, request.FILES) if request.method == "POST" else ()))
    context: dict[str, Any] = {"title": _("Import an OpenAPI file"), "form": form}
    if form.is_valid():
        try:
            context["imported"] = imported = import_openapi(
                server,
                form.cleaned_data["file"].read(MAX_FILE_BYTES + 1),
                actor=Caller.of(request.user),
                replace_all=form.cleaned_data["replace_all"],
                fixed=fixed_values(form.cleaned_data["fixed"].splitlines()),
            )
        except Refusal as refusal:
            context["problems"] = refusal.message.splitlines()
        else:
            defined = imported.defined
            context["to_accept"] = server.tools.filter(name__in=defined.to_accept)
            context["changes"] = [
                (_("New"), defined.added),
                (_("Changed"), defined.changed),
                (_("Removed"), defined.removed),
                (_("Unchanged"), defined.unchanged),
            ]
    return render_rest_page(request, server, "openapi", **context)
