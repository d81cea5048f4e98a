"""Unlocking a throttled sign-in. The rest of the throttle's tables stay out of the console."""

from typing import Any

from axes.models import AccessAttempt, AccessFailureLog, AccessLog
from django.contrib import admin, messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from config.core import audit
from config.core.console.base import ReadOnlyAdmin, page_of
from config.core.console.markup import row_button

admin.site.unregister(
    filter(admin.site.is_registered, (AccessAttempt, AccessFailureLog, AccessLog))
)


@admin.register(AccessAttempt)
class FailedSignInAdmin(ReadOnlyAdmin):
    fields = ("username", "ip_address", "failures_since_start", "attempt_time")
    list_display = (*fields, "unlock_button")
    list_display_links = None
    search_fields = ("username",)
    ordering = ("-attempt_time",)

    def get_urls(self) -> list[Any]:
        return [self.row_action("unlock", self.unlock), *super().get_urls()]

    @transaction.atomic
    def unlock(self, request: HttpRequest, attempt: AccessAttempt) -> HttpResponse:
        who = {"username": attempt.username, "ip_address": attempt.ip_address}
        # Failures are kept per browser, and counted together.
        AccessAttempt.objects.filter(**who).delete()
        audit.record("sign_in.unlocked", attempt, actor=request.user.get_username(), details=who)
        messages.success(request, _("%s can try to sign in again.") % attempt.username)
        return redirect("admin:axes_accessattempt_changelist")

    @admin.display(description="")
    def unlock_button(self, attempt: AccessAttempt) -> str:
        return row_button(_("Unlock"), page_of(attempt, "unlock"))
