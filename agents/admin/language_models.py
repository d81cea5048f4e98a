from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from agents.llm.endpoint import ModelEndpoint
from agents.models import Agent, LanguageModel
from config.core.console.base import VersionedAdmin
from config.core.console.markup import badge


@admin.register(LanguageModel)
class LanguageModelAdmin(VersionedAdmin):
    add_label = _("Add a model")
    final_fields = ("name",)
    list_display = ("name", "model", "api_base", "key")
    search_fields = ("name", "model")
    fieldsets = (
        (None, {"fields": ("name", "model", "api_base", "api_key", "api_key_env")}),
        (
            _("Time-out and prices"),
            {
                "fields": ("timeout_seconds", "input_price", "output_price"),
                "classes": ("collapse",),
            },
        ),
    )

    def response_post_save_add(self, request: HttpRequest, obj: Any) -> HttpResponse:
        if Agent.objects.exists():
            return super().response_post_save_add(request, obj)
        return redirect("admin:index")  # It shows a newcomer the next step.

    @admin.display(description=_("key"))
    def key(self, row: LanguageModel) -> str:
        endpoint = ModelEndpoint.of(row)
        if endpoint.missing_variable:
            return badge(_("%s is not set") % endpoint.missing_variable, "bad")
        if row.api_key:
            return badge(_("Stored"), "good")
        return badge(_("From the environment"), "good") if endpoint.api_key else badge(_("None"))
