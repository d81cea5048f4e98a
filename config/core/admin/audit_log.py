from django.contrib import admin
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from config.core import exact_json
from config.core.console.base import ReadOnlyAdmin
from config.core.models import AuditEntry


@admin.register(AuditEntry)
class AuditEntryAdmin(ReadOnlyAdmin):
    list_display = ("number", "at", "actor", "action", "subject")
    list_display_links = ("number", "action")
    list_filter = ("action",)
    search_fields = ("actor", "action")
    search_help_text = _("Search by person or action")
    fields = ("number", "at", "actor", "action", "subject", "details", "hash")

    @admin.display(description=_("subject"))
    def subject(self, entry: AuditEntry) -> str:
        return (entry.payload or {}).get("subject", "")

    @admin.display(description=_("details"))
    def details(self, entry: AuditEntry) -> str:
        return format_html(
            '<pre class="cs-code">{}</pre>', exact_json.dumps(entry.payload, indent=2)
        )
