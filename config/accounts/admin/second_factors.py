from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from config.accounts.caller import Caller
from config.accounts.second_factor.factors import factors_in_use, reset_second_factor
from config.accounts.sign_in_models import SecondFactor
from config.core.console.base import ReadOnlyAdmin, page_of
from config.core.console.markup import row_button
from config.core.errors import Conflict


@admin.register(SecondFactor)
class SecondFactorAdmin(ReadOnlyAdmin):
    list_display = ("user", "confirmed_at", "recovery_codes_left", "wrong_codes", "reset_button")
    list_display_links = None
    search_fields = ("user__username",)

    def get_queryset(self, request: HttpRequest) -> QuerySet[SecondFactor]:
        return factors_in_use().select_related("user").defer("secret").order_by("user__username")

    def get_urls(self) -> list[Any]:
        # No page for a single row, which would show its fields.
        return [
            self.page_url("", "changelist", self.changelist_view),
            self.row_action("reset", self.reset),
        ]

    def reset(self, request: HttpRequest, factor: SecondFactor) -> HttpResponse:
        try:
            reset_second_factor(factor.user, actor=Caller.of(request.user))
            messages.success(request, _("%s can sign in without a code again.") % factor.user)
        except Conflict as refusal:
            messages.error(request, refusal.message)
        return redirect("admin:accounts_secondfactor_changelist")

    @admin.display(description=_("recovery codes left"))
    def recovery_codes_left(self, factor: SecondFactor) -> int:
        return len(factor.recovery_digests)

    @admin.display(description=_("wrong codes in a row"))
    def wrong_codes(self, factor: SecondFactor) -> int:
        return factor.failures

    @admin.display(description="")
    def reset_button(self, factor: SecondFactor) -> str:
        return row_button(_("Reset"), page_of(factor, "reset"))
