import uuid
from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet, Value
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from agents.admin.json_field import ExactJSONFormField
from agents.admin.redirects import end_model_redirect, redirect_page
from agents.llm.endpoint import ModelEndpoint, breaker_subject
from agents.llm.probe import probe_model
from agents.llm.routes import may_redirect
from agents.models import Agent, LanguageModel
from config.accounts.caller import Caller
from config.core.breakers import CLOSED, BreakerState, live_breakers
from config.core.console.base import TUCKED_AWAY, VersionedAdmin, page_of
from config.core.console.forms import VersionedForm
from config.core.console.markup import badge
from config.core.installation import read_live_stamp

_FAILURES = ("timeout_seconds", "stall_seconds", "total_seconds", "retries", "fallback")
_REQUESTS = (
    *("tool_choice", "parallel_tool_calls", "prompt_caching"),
    *("extra_headers", "extra_query", "extra_body"),
)
_FIGURES = (
    *("input_price", "cached_input_price", "cache_write_price", "output_price"),
    "context_window",
)
_ABOUT_FIGURES = _(
    "An empty field takes LiteLLM's figure, if it has one and the address is the provider's own. "
    "A call that used tokens of an unknown price has an unknown cost."
)


class LanguageModelForm(VersionedForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        fields: dict[str, Any] = self.fields
        if "fallback" not in fields:
            return  # The page is read-only.
        fields["fallback"].queryset = LanguageModel.objects.exclude(pk=self.instance.pk)
        for name in _FIGURES if self.instance.pk else ():
            listed = self.instance.listing.get(name)
            hint = _("Unknown") if listed is None else _("%s, from LiteLLM") % listed
            fields[name].widget.attrs["placeholder"] = hint


def try_model(request: HttpRequest, row: LanguageModel) -> HttpResponse:
    findings = probe_model(row, actor=Caller.of(request.user))
    for finding in findings:
        level = messages.SUCCESS if finding.passed else messages.ERROR
        messages.add_message(request, level, finding.detail)
    if all(finding.passed for finding in findings) and not Agent.objects.exists():
        return redirect("admin:index")  # It shows a newcomer the next step.
    return redirect(page_of(row))


def _breaker_of(row: LanguageModel, stamp: uuid.UUID) -> BreakerState:
    return live_breakers(stamp).get(breaker_subject(row.name), CLOSED)


@admin.register(LanguageModel)
class LanguageModelAdmin(VersionedAdmin):
    add_label = _("Add a model")
    form = LanguageModelForm
    final_fields = ("name",)
    change_form_template = "agents/models/model.html"
    list_display = ("name", "model", "api_base", "key", "state")
    search_fields = ("name", "model")
    fieldsets = (
        (None, {"fields": ("name", "model", "api_base", "api_key", "api_key_env")}),
        (_("Time-outs, retries and fallback"), {"fields": _FAILURES, **TUCKED_AWAY}),
        (_("Requests"), {"fields": _REQUESTS, **TUCKED_AWAY}),
        (_("Prices"), {"fields": _FIGURES, "description": _ABOUT_FIGURES, **TUCKED_AWAY}),
    )

    def get_queryset(self, request: HttpRequest) -> QuerySet[LanguageModel]:
        rows = super().get_queryset(request).select_related("redirect__target")
        return rows.annotate(live_stamp=Value(read_live_stamp()))

    def get_urls(self) -> list[Any]:
        return [
            self.row_action("test", try_model),
            self.row_url("redirect", "redirect", redirect_page),
            self.row_action("end_redirect", end_model_redirect),
            *super().get_urls(),
        ]

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name == "extra_body":
            return db_field.formfield(form_class=ExactJSONFormField)
        return super().formfield_for_dbfield(db_field, request, **kwargs)

    def render_change_form(self, request: HttpRequest, context: Any, **kwargs: Any) -> Any:
        if row := context["original"]:
            context["breaker"] = _breaker_of(row, read_live_stamp())
            context["may_redirect"] = may_redirect(Caller.of(request.user))
        return super().render_change_form(request, context, **kwargs)

    @admin.display(description=_("key"))
    def key(self, row: LanguageModel) -> str:
        endpoint = ModelEndpoint.of(row)
        if endpoint.missing_variable:
            return badge(_("%s is not set") % endpoint.missing_variable, "bad")
        if row.api_key:
            return badge(_("Stored"), "good")
        return badge(_("From the environment"), "good") if endpoint.api_key else badge(_("None"))

    @admin.display(description=_("state"))
    def state(self, row: Any) -> str:
        if hasattr(row, "redirect"):
            return badge(_("Sent to %s") % row.redirect.target, "warn")
        breaker = _breaker_of(row, row.live_stamp)
        if breaker.is_open:
            return badge(_("Keeps failing"), "bad")
        return badge(_("Last run failed"), "warn") if breaker.is_counting else "-"
