"""The register's pages: the list, one write, and the exports."""

import uuid
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import Any

from django.contrib import admin
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from agents.rules.sign_off import Mode
from config.accounts.caller import Caller
from config.core import exact_json
from config.core.console.base import ReadOnlyAdmin, render_page
from config.core.console.downloads import download
from config.core.console.markup import Tone, badge
from config.core.errors import Invalid
from config.core.models import AuditEntry
from sessions.admin.register_form import SearchForm
from sessions.approvals.readable import readable
from sessions.models import ToolCall, Write
from sessions.register.exports import FORMATS, export_register
from sessions.register.rows import Row, all_writes, rows_of
from sessions.register.search import find_writes

State = ToolCall.State

_TONES: dict[str, Tone] = {
    State.SUCCEEDED: "good",
    State.PENDING: "warn",
    State.UNKNOWN: "warn",
    State.FAILED: "bad",
    State.REJECTED: "bad",
    State.DENIED: "bad",
}
_SHORT_MODES = {
    Mode.NONE: _("Automatic"),
    Mode.BEFORE: _("Approval first"),
    Mode.AFTER: _("Review afterwards"),
    Mode.DENY: _("Not allowed"),
}


@dataclass
class Shown:
    """A row, with its codes in words."""

    row: Row

    def state(self) -> str:
        return badge(State(self.row.state).label, _TONES.get(self.row.state, "plain"))

    def review(self) -> str:
        return self.row.review and str(ToolCall.Review(self.row.review).label)

    def mode(self) -> str:
        return str(_SHORT_MODES[Mode(self.row.mode)])

    def arguments(self) -> str:
        return readable(self.row.arguments)

    def argument_lines(self) -> list[tuple[str, str]]:
        return [
            (name, value if isinstance(value, str) else exact_json.dumps(value))
            for name, value in self.row.arguments.items()
        ]


@admin.register(Write)
class RegisterAdmin(ReadOnlyAdmin):
    def get_urls(self) -> list[Any]:
        return [
            self.page_url("", "changelist", self.search),
            self.page_url("export/", "export", require_POST(self.export)),
            self.page_url("<uuid:call_id>/", "change", self.one_write),
        ]

    def search(self, request: HttpRequest) -> HttpResponse:
        form = SearchForm(request.GET)
        writes = find_writes(**form.cleaned_data) if form.is_valid() else all_writes().none()
        # Ids alone are sorted and skipped over, not the arguments and results.
        ids = writes.values_list("pk", flat=True)
        page = Paginator(ids, self.list_per_page).get_page(request.GET.get("page"))
        context = {
            "opts": self.opts,
            "title": _("Register"),
            "form": form,
            "page": page,
            "writes": [Shown(row) for row in rows_of(all_writes().filter(pk__in=list(page)))],
            "formats": FORMATS,
        }
        return render_page(request, "sessions/register.html", context)

    def one_write(self, request: HttpRequest, call_id: uuid.UUID) -> HttpResponse:
        rows = list(rows_of(all_writes().filter(pk=call_id)))
        if not rows:
            raise Http404
        entries = AuditEntry.objects.filter(
            subject_type=ToolCall._meta.label_lower, subject_id=str(call_id)
        )
        context = {
            "opts": self.opts,
            "original": Write(pk=call_id, tool=rows[0].tool),
            "title": rows[0].tool,
            "write": Shown(rows[0]),
            "entries": [
                (entry, exact_json.dumps(entry.payload, indent=2))
                for entry in entries.order_by("number")
            ],
        }
        return render_page(request, "sessions/write.html", context)

    def export(self, request: HttpRequest) -> HttpResponseBase:
        form, extension = SearchForm(request.GET), request.POST.get("format", "")
        if not form.is_valid() or extension not in FORMATS:
            raise Invalid(
                gettext("This search cannot be exported. Open the register and search again.")
            )
        file = TemporaryFile()  # noqa: SIM115  (the response closes it)
        export_register(form.cleaned_data, extension, file, actor=Caller.of(request.user))
        name = f"register-{timezone.localtime():%Y%m%d-%H%M%S}.{extension}"
        return download(file, name=name, content_type=FORMATS[extension].content_type)
