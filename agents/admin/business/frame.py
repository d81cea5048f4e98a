"""What the pages of one kind share."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from agents.models import ObjectKind
from config.accounts.caller import Caller
from config.core.console.base import page_of, render_page

_TABS = {
    "values": _("Values"),
    "import": _("Import"),
    "sync": _("Sync"),
    "arguments": _("Tool arguments"),
    "grants": _("Grants"),
    "change": _("Settings"),
    "history": _("History"),
}


def header_context(request: HttpRequest, kind: ObjectKind, tab: str) -> dict[str, Any]:
    may_edit = kind.can_be_edited_by(Caller.of(request.user))
    names = [name for name in _TABS if may_edit or name != "import"]
    tabs = [(_TABS[name], page_of(kind, name), name == tab) for name in names]
    return {"kind": kind, "kind_tabs": tabs, "may_edit": may_edit}


def render_tab(
    request: HttpRequest, kind: ObjectKind, tab: str, template: str = "", **context: Any
) -> HttpResponse:
    frame = {"opts": kind._meta, "original": kind, "title": kind.label}
    context = frame | header_context(request, kind, tab) | context
    return render_page(request, f"agents/business/{template or tab}.html", context)
