"""A write tool's business key and fact lookups. Both are listed on the tool's page."""

from functools import partial
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext_lazy as _

from agents.admin.fact_form import FactLookupForm
from agents.admin.rules.editing import SentenceAdmin
from agents.tools.business_keys import key_choices
from agents.tools.fact_lookups import remove_fact_lookup, save_fact_lookup
from config.accounts.caller import Caller
from config.core.console.base import page_of, render_page
from config.core.console.forms import VersionedForm
from config.core.console.history import show_values
from config.core.console.pages import console_page
from config.core.forms import as_id, posted
from mcp_servers.admin.sections import catalogue_section, is_tool_page
from mcp_servers.effects import save_tool
from mcp_servers.lookups import MAX_KEY_PARTS, Fact
from mcp_servers.models import Effect, FactLookup, Tool

_WRITES = Tool.objects.exclude(effect=Effect.READ)


class BusinessKeyForm(VersionedForm):
    business_key = forms.MultipleChoiceField(
        label=_("Business key"), required=False, widget=forms.CheckboxSelectMultiple
    )

    class Meta:
        model = Tool
        fields = ("business_key",)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        field: Any = self.fields["business_key"]
        field.choices = [(path, path) for path in key_choices(self.instance)]

    def clean_business_key(self) -> list[str]:
        paths = sorted(set(self.cleaned_data["business_key"]))
        if len(paths) > MAX_KEY_PARTS:
            raise forms.ValidationError(_("Choose at most %d arguments.") % MAX_KEY_PARTS)
        return paths


@console_page("mcp_servers/tool/<int:pk>/business-key/", "mcp_servers_tool_business_key")
@transaction.atomic
def business_key(request: HttpRequest, pk: int) -> HttpResponse:
    if not request.user.has_perm("mcp_servers.change_tool"):
        raise PermissionDenied
    is_saving = request.method == "POST"
    rows = _WRITES.select_for_update(no_key=True).order_by() if is_saving else _WRITES
    tool = get_object_or_404(rows, pk=pk)
    form = BusinessKeyForm(posted(request), instance=tool)
    if form.is_valid():
        if form.has_changed():
            save_tool(tool, actor=Caller.of(request.user))
        if tool.business_key:
            messages.success(request, _("Saved. The key counts from the next call."))
        else:
            messages.warning(request, _("%s has no business key.") % tool)
        return redirect(page_of(tool))
    context = {"form": form, "opts": tool._meta, "original": tool, "title": _("Business key")}
    return render_page(request, "agents/guards/business_key.html", context)


@admin.register(FactLookup)
class FactLookupAdmin(SentenceAdmin):
    form = FactLookupForm
    change_form_template = "agents/guards/lookup.html"
    editor_template = "agents/guards/lookup_editor.html"
    add_label = _("Add a fact lookup")
    takes_effect = _("A fact lookup counts for every agent that uses the tool, from the next call.")
    list_display = ("tool", "lookup", "updated_at")
    list_select_related = ("tool__server", "lookup__server")

    def _write_of(self, request: HttpRequest) -> Tool | None:
        return _WRITES.filter(pk=as_id(request.GET.get("tool", ""))).first()

    def has_add_permission(self, request: HttpRequest) -> bool:
        """One is added from its write tool's page."""
        return super().has_add_permission(request) and self._write_of(request) is not None

    def get_form(self, request: HttpRequest, obj: Any = None, *args: Any, **kwargs: Any) -> Any:
        tool = obj.tool if obj else self._write_of(request)
        if tool is None:
            raise PermissionDenied
        return partial(self.form, tool=tool)

    def save_model(self, request: HttpRequest, obj: FactLookup, form: Any, change: bool) -> None:
        save_fact_lookup(obj, actor=Caller.of(request.user))

    def delete_model(self, request: HttpRequest, obj: FactLookup) -> None:
        remove_fact_lookup(obj, actor=Caller.of(request.user))

    def list_of(self, row: FactLookup) -> str:
        return page_of(row.tool)


@catalogue_section("agents/guards/of_tool.html")
def guards(request: HttpRequest, tools: list[Tool]) -> dict[str, Any]:
    """Only on a tool's own page: a server's would repeat it for each of its writes."""
    if not is_tool_page(request):
        return {}
    return {
        "tool": tools[0],
        "is_write": tools[0].effect != Effect.READ,
        "lookups": tools[0].fact_lookups.select_related("lookup__server"),
        "editable": request.user.has_perm("mcp_servers.change_factlookup"),
    }


show_values("business_key", ", ".join)
show_values("facts", lambda facts: "; ".join(Fact(**fact).in_words() for fact in facts))
