"""What was sent to whom. A notice's body, secret and webhook address are never shown."""

from typing import Any

from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from config.core.console.base import ReadOnlyAdmin, page_of
from config.core.console.markup import JOB_TONES, badge, row_button
from config.core.models import Notice
from config.core.notifications.retrying import CAN_BE_RETRIED, retry_notice
from config.core.stored_text import translated


def delivery_badge(notice: Notice) -> str:
    label = _("Delivered") if notice.state == Notice.State.DONE else notice.get_state_display()
    return badge(label, JOB_TONES.get(notice.state, "plain"))


@admin.register(Notice)
class NoticeAdmin(ReadOnlyAdmin):
    fields = ("created_at", "to", "subject", "delivery", "attempts", "last_error")
    list_display = (*fields, "retry_button")
    list_display_links = None
    list_filter = ("state", "channel")
    search_fields = ("subject", "error")
    search_help_text = _("Search by subject or error")
    ordering = ("-pk",)

    def get_urls(self) -> list[Any]:
        return [self.row_action("retry", self.retry), *super().get_urls()]

    def lookup_allowed(self, lookup: str, value: str, request: Any = None) -> bool:
        # Django lets an address filter on any column, which would spell out a body bit by bit.
        return lookup in {f"{name}__exact" for name in self.list_filter}

    def retry(self, request: HttpRequest, notice: Notice) -> HttpResponse:
        if retry_notice(notice, actor=request.user):
            messages.success(request, _("The notice to %s is queued again.") % notice.recipient)
        else:
            messages.info(request, _("This notice is already on its way, or delivered."))
        return redirect("admin:core_notice_changelist")

    @admin.display(description=_("recipient"))
    def to(self, notice: Notice) -> str:
        return notice.recipient

    @admin.display(description=_("state"), ordering="state")
    def delivery(self, notice: Notice) -> str:
        return delivery_badge(notice)

    @admin.display(description=_("last error"), ordering="error")
    def last_error(self, notice: Notice) -> str:
        return translated(notice.error)

    @admin.display(description="")
    def retry_button(self, notice: Notice) -> str:
        can_retry = notice.state in CAN_BE_RETRIED
        return row_button(_("Retry now"), page_of(notice, "retry")) if can_retry else ""
