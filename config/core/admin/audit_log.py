from typing import Any

from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from config.core import exact_json
from config.core.audit import BrokenChain, verify_chain
from config.core.console.base import ReadOnlyAdmin
from config.core.models import AuditEntry


@admin.register(AuditEntry)
class AuditEntryAdmin(ReadOnlyAdmin):
    list_display = ("number", "at", "actor", "action", "subject")
    list_display_links = ("number", "action")
    list_filter = ("action",)
    search_fields = ("actor", "action")
    search_help_text = _("Search by person or action")
    fields = ("number", "at", "actor", "action", "subject", "details", "entry_hash")
    list_before_template = "admin/console/verify_audit.html"

    def get_urls(self) -> list[Any]:
        return [self.page_url("verify/", "verify", require_POST(self.verify)), *super().get_urls()]

    def verify(self, request: HttpRequest) -> HttpResponse:
        try:
            head = verify_chain()
        except BrokenChain as error:
            messages.error(request, _("The audit chain is broken. %s") % error)
        else:
            whole = _("The audit chain is whole: %(length)d entries. Last hash: %(hash)s")
            messages.success(request, whole % {"length": head.length, "hash": head.last_hash})
        return redirect("admin:core_auditentry_changelist")

    @admin.display(description=_("subject"))
    def subject(self, entry: AuditEntry) -> str:
        return (entry.payload or {}).get("subject", "")

    @admin.display(description=_("hash"))
    def entry_hash(self, entry: AuditEntry) -> str:
        return entry.hash

    @admin.display(description=_("details"))
    def details(self, entry: AuditEntry) -> str:
        text = exact_json.dumps(entry.payload, indent=2)
        shown = format_html('<pre class="cs-code">{}</pre>', text)
        if entry.erased_by is None:
            return shown
        note = _("Personal data was taken out of this entry. Entry %d records that erasure.")
        return format_html('<p class="cs-notice">{}</p>{}', note % entry.erased_by, shown)
