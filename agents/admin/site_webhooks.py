"""The webhooks that belong to no agent and hear of every alert, for integrators."""

from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from agents.models import Webhook
from agents.webhooks import last_test, send_test
from config.accounts.caller import Caller
from config.core.admin.notices import delivery_badge
from config.core.console.base import VersionedAdmin, page_of
from config.core.console.markup import row_button


@admin.register(Webhook)
class SiteWebhookAdmin(VersionedAdmin):
    add_label = _("New alert webhook")
    fields = ("url", "secret", "enabled", "tested")
    readonly_fields = ("tested",)
    list_display = ("__str__", "enabled", "test_button")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Webhook]:
        return Webhook.objects.filter(agent=None)

    def get_urls(self) -> list[Any]:
        return [self.row_action("test", self.test), *super().get_urls()]

    def lookup_allowed(self, lookup: str, value: str, request: Any = None) -> bool:
        return False  # Its columns are secrets.

    def test(self, request: HttpRequest, webhook: Webhook) -> HttpResponse:
        send_test(webhook, actor=Caller.of(request.user))
        messages.success(request, _("A test is on its way. Reload this page to see how it went."))
        return redirect(page_of(webhook))

    @admin.display(description=_("last test"))
    def tested(self, webhook: Webhook) -> Any:
        if webhook.pk and (test := last_test(webhook)):
            return format_html("{} {}", delivery_badge(test), test.error)
        return _("None since it was saved")

    @admin.display(description="")
    def test_button(self, webhook: Webhook) -> str:
        return row_button(_("Send a test"), page_of(webhook, "test"))
