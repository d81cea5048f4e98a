"""The form for one tool of a REST server."""

from collections.abc import Callable
from functools import wraps
from typing import Any, get_args

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _
from unfold.widgets import (
    UnfoldAdminSelectWidget,
    UnfoldAdminTextareaWidget,
    UnfoldAdminTextInputWidget,
)

from config.accounts.caller import Caller
from config.accounts.roles import INTEGRATORS
from config.core.checking import validate
from config.core.console.base import page_of, render_page
from config.core.console.forms import MultilineField
from config.core.errors import Conflict, Invalid, Refusal
from config.core.forms import posted
from mcp_servers.admin.tools import chosen_tool
from mcp_servers.connectors.catalogue import TOOL_NAME, Defined, remove_tool
from mcp_servers.connectors.rest.by_hand import HttpTool, as_http_tool, define_http_tool
from mcp_servers.connectors.rest.importing import require_rest_server
from mcp_servers.connectors.rest.operation import MAX_PARAMETERS, Method
from mcp_servers.models import McpServer, Tool

View = Callable[[HttpRequest, McpServer], HttpResponse]

PLACES = {
    "query": _("Query"),
    "path": _("Path"),
    "slashes": _("Path, may hold “/”"),
    "header": _("Header"),
    "body": _("Body"),
    "whole_body": _("The whole body"),
}
TYPES = {
    "string": _("Text"),
    "number": _("Number"),
    "integer": _("Whole number"),
    "boolean": _("Yes or no"),
    "array": _("List"),
    "object": _("Object"),
    "kept": _("As imported"),
}


def _choice(label: Any, choices: dict[str, Any]) -> forms.ChoiceField:
    return forms.ChoiceField(
        label=label,
        choices=list(choices.items()),
        initial=next(iter(choices)),
        widget=UnfoldAdminSelectWidget,
    )


def _text(label: Any, **options: Any) -> forms.CharField:
    return forms.CharField(label=label, widget=UnfoldAdminTextInputWidget, **options)


class HttpToolForm(forms.Form):
    name = forms.RegexField(
        rf"\A{TOOL_NAME.pattern}\Z",
        label=_("Name"),
        strip=True,
        help_text=_("Such as pay_invoice. Rules and versions refer to it, so it is final."),
        error_messages={"invalid": _("Use up to 200 letters, digits, hyphens and underscores.")},
        widget=UnfoldAdminTextInputWidget,
    )
    description = MultilineField(
        label=_("Description"),
        help_text=_("The model reads this to decide when to call it."),
        max_length=4000,
        widget=UnfoldAdminTextareaWidget({"rows": 3}),
    )
    method = _choice(_("Method"), {method: method for method in get_args(Method)})
    path = _text(_("Path"), max_length=1000, help_text=_("Such as /invoices/{number}."))
    body = _choice(_("Body format"), {"json": "JSON", "form": _("Form")})
    opened = forms.CharField(required=False, widget=forms.HiddenInput)
    """The hash of the definition that the page showed."""


class ParameterForm(forms.Form):
    name = _text(_("Name"), max_length=200, required=False)
    place = _choice(_("Sent in"), PLACES)
    type = _choice(_("Type"), TYPES)
    required = forms.BooleanField(label=_("Required"), required=False)
    description = _text(_("Description"), max_length=2000, required=False)
    value = _text(_("Fixed value"), max_length=2000, required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self["type"].value() != "kept":
            kind: Any = self.fields["type"]
            kind.choices = [choice for choice in TYPES.items() if choice[0] != "kept"]

    def as_parameter(self) -> dict[str, Any]:
        values = dict(self.cleaned_data)
        if values["place"] == "slashes":
            values |= {"place": "path", "slashes": True}
        return values


ParameterRows = forms.formset_factory(
    ParameterForm, extra=3, max_num=MAX_PARAMETERS, absolute_max=MAX_PARAMETERS, validate_max=True
)


def of_a_rest_server(view: View) -> View:
    @wraps(view)
    def checked(request: HttpRequest, server: McpServer) -> HttpResponse:
        try:
            require_rest_server(server, Caller.of(request.user))
        except Invalid as refusal:
            messages.error(request, refusal.message)
            return redirect(page_of(server))
        return view(request, server)

    return checked


def render_rest_page(
    request: HttpRequest, server: McpServer, name: str, **context: Any
) -> HttpResponse:
    context |= {"opts": McpServer._meta, "original": server}
    status = 400 if context.get("problems") else 200
    return render_page(request, f"mcp_servers/{name}.html", context, status=status)


@of_a_rest_server
def http_tool_page(request: HttpRequest, server: McpServer) -> HttpResponse:
    tool = chosen_tool(request, server)
    initial = {**as_http_tool(tool), "opened": tool.offered_hash} if tool else {}
    sent = posted(request)
    form = HttpToolForm(sent, initial=initial)
    form.fields["name"].disabled = bool(tool)
    shown = [
        row | {"place": "slashes"} if row["slashes"] else row
        for row in initial.get("parameters", ())
    ]
    rows: Any = ParameterRows(sent, initial=None if sent else shown, prefix="parameters")
    problems: list[Any] = []
    if form.is_valid() and rows.is_valid():
        filled = [row.as_parameter() for row in rows if row.cleaned_data.get("name")]
        try:
            defined = _save(server, tool, form.cleaned_data, filled, Caller.of(request.user))
        except Refusal as refusal:
            problems = [refusal.message]
        else:
            return _saved(request, server, defined)
    elif sent is not None:
        problems = [*rows.non_form_errors()] or [_("Correct the fields that are marked.")]
    title = _("Change the request of %s") % tool if tool else _("Add a tool to %s") % server
    context = {"title": title, "form": form, "rows": rows, "tool": tool, "problems": problems}
    return render_rest_page(request, server, "http_tool", **context)


@transaction.atomic
def _save(
    server: McpServer, tool: Tool | None, values: dict[str, Any], rows: list[Any], actor: Caller
) -> Defined:
    values = {**values, "parameters": rows}
    McpServer.objects.select_for_update(no_key=True).get(pk=server.pk)
    stored = server.tools.filter(name=values["name"], listed=True).first()
    opened = values.pop("opened")
    if stored and opened != stored.offered_hash:
        if tool:
            raise Conflict(_("Someone else changed “%s” after you opened it.") % stored)
        raise Conflict(_("There is a tool named “%s” already.") % stored.name)
    return define_http_tool(server, validate(HttpTool, values), actor=actor)


def _saved(request: HttpRequest, server: McpServer, defined: Defined) -> HttpResponse:
    [name] = [*defined.added, *defined.changed, *defined.unchanged]
    tool = server.tools.get(name=name)
    if defined.to_accept:
        return redirect(page_of(tool))  # It shows why the change cannot be accepted.
    if defined.to_review:
        message = _("%s stays a write until a second person has approved the review request.")
        messages.warning(request, message % tool)
    messages.success(request, _("%s was saved.") % tool)
    return redirect(page_of(server))


def remove_tool_action(request: HttpRequest, server: McpServer) -> HttpResponse:
    actor = Caller.of(request.user)
    actor.require_role(INTEGRATORS)
    if tool := chosen_tool(request, server):
        try:
            remove_tool(tool, actor=actor)
        except Invalid as refusal:
            messages.error(request, refusal.message)
        else:
            messages.success(request, _("%s was removed. Its calls are denied.") % tool)
    return redirect(page_of(server))
