"""Which arguments take a kind's codes: a tab of the kind, and a section of the tool's page."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminSelectWidget

from agents.admin.business.frame import render_tab
from agents.admin.rules.schema import path_label
from agents.business.rights import declare, lift_declaration, require_declarer
from agents.models import Declaration, ObjectKind
from agents.models.business import declarable_paths
from agents.rules.fields import EACH
from config.accounts.caller import Caller
from config.accounts.roles import INTEGRATORS
from config.core.console.base import page_of
from config.core.console.widgets import LongSelect
from config.core.errors import Forbidden
from config.core.forms import as_id, posted, refusals_on
from mcp_servers.admin.sections import catalogue_section
from mcp_servers.models import Tool


class DeclarationForm(forms.ModelForm):
    tool = forms.ModelChoiceField(
        Tool.objects.filter(listed=True).select_related("server").defer("input_schema"),
        label=_("Tool"),
        empty_label=_("Choose…"),
        widget=LongSelect,
    )
    path = forms.ChoiceField(label=_("Argument"), widget=UnfoldAdminSelectWidget)

    class Meta:
        model = Declaration
        fields = ("tool", "path")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        try:
            paths = declarable_paths(self.fields["tool"].clean(self["tool"].value()))
        except ValidationError:
            paths = []
        # A list and its items are the same choice.
        distinct = [(path, path_label(path)) for path in paths if path + EACH not in paths]
        choice: Any = self.fields["path"]
        choice.choices = [("", _("Choose…") if paths else _("Choose a tool first")), *distinct]


def listing(request: HttpRequest, kind: ObjectKind) -> HttpResponse:
    actor = Caller.of(request.user)
    if request.method == "POST":
        require_declarer(kind, [], actor)
    if "remove" in request.POST:
        return _remove(request, kind, actor)
    initial = {"tool": request.GET.get("tool")}
    form = DeclarationForm(posted(request), initial=initial, instance=Declaration(kind=kind))
    if form.is_valid():
        with refusals_on(form):
            declare(form.instance, actor=actor)
            messages.success(request, _("Declared. It binds every agent, from the next call."))
            return redirect(page_of(kind, "arguments"))
    return render_tab(
        request,
        kind,
        "arguments",
        form=form,
        rows=kind.declarations.select_related("tool__server"),
        may_declare=actor.has_role(INTEGRATORS) or kind.can_be_edited_by(actor),
    )


@transaction.atomic
def _remove(request: HttpRequest, kind: ObjectKind, actor: Caller) -> HttpResponse:
    row = get_object_or_404(kind.declarations, pk=as_id(request.POST["remove"]))
    try:
        lift_declaration(row, actor=actor)
    except Forbidden as refusal:
        messages.error(request, refusal.message)
    else:
        messages.success(request, _("Removed. The argument now takes any value."))
    return redirect(page_of(kind, "arguments"))


@catalogue_section("agents/business/of_catalogue.html")
def declared_arguments(request: HttpRequest, tools: list[Tool]) -> dict[str, Any]:
    rows = Declaration.objects.filter(tool__in=tools)
    return {"rows": rows.select_related("kind", "tool__server")}
