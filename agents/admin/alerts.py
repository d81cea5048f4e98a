"""Alerts, for every role: the list, each one's evidence, and the open ones on the home page."""

from collections.abc import Iterator
from typing import Any

from django.contrib import admin, messages
from django.db.models import F, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from agents.alerts import MAX_NOTE_LENGTH, close_by_hand, may_close
from agents.models import Alert
from config.accounts.caller import Caller
from config.core.console.attention import Concern, needs_attention
from config.core.console.base import ReadOnlyAdmin, page_of, render_page
from config.core.console.markup import badge
from config.core.errors import Invalid
from config.core.stored_text import translated


class StateFilter(admin.SimpleListFilter):
    title = _("state")
    parameter_name = "state"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [("open", _("Open")), ("closed", _("Closed"))]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Alert]) -> QuerySet[Alert]:
        return (
            queryset.filter(closed_at__isnull=self.value() == "open") if self.value() else queryset
        )


@admin.register(Alert)
class AlertAdmin(ReadOnlyAdmin):
    list_display = ("headline", "state", "kind", "agent", "raised_at", "closed_at")
    list_filter = (StateFilter, "kind", "agent")
    list_select_related = ("agent",)
    ordering = (F("closed_at").desc(nulls_first=True), "-pk")

    @admin.display(description=_("alert"), ordering="title")
    def headline(self, alert: Alert) -> str:
        return translated(alert.title)

    def get_urls(self) -> list[Any]:
        return [
            self.page_url("", "changelist", self.changelist_view),
            self.row_url("change", "change", self.detail),
            self.row_action("close", self.close),
        ]

    def detail(self, request: HttpRequest, alert: Alert) -> HttpResponse:
        context = {
            "title": translated(alert.title),
            "opts": self.opts,
            "original": alert,
            "alert": alert,
            "state": self.state(alert),
            "may_close": may_close(alert, Caller.of(request.user)),
            "note": request.POST.get("note", ""),
            "longest_note": MAX_NOTE_LENGTH,
        }
        return render_page(request, "agents/alerts/alert.html", context)

    def close(self, request: HttpRequest, alert: Alert) -> HttpResponse:
        try:
            close_by_hand(alert, note=request.POST.get("note", ""), actor=Caller.of(request.user))
        except Invalid as refusal:
            messages.error(request, refusal.message)
            return self.detail(request, alert)
        messages.success(request, _("The alert is closed."))
        return redirect(page_of(alert))

    @admin.display(description=_("state"))
    def state(self, alert: Alert) -> str:
        return badge(_("Closed")) if alert.closed_at else badge(_("Open"), "bad")


@needs_attention(order=5)
def open_alerts(request: HttpRequest) -> Iterator[Concern]:
    for alert in Alert.objects.filter(closed_at=None):
        detail = translated(" ".join(alert.evidence[:1]))
        yield Concern(
            translated(alert.title), page_of(alert), "notifications_active", "bad", detail
        )
