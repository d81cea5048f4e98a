"""A base's documents, and the box in which to try a query."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Exists, OuterRef, Prefetch, Q
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext as _

from agents.knowledge import documents
from agents.knowledge.search import search
from agents.knowledge.spreadsheets import in_force, is_spreadsheet
from agents.models import Document, KnowledgeBase, Revision
from config.accounts.caller import Caller
from config.core.console.base import page_of, render_page
from config.core.errors import Conflict, Invalid, TooLarge

DOCUMENTS_PER_PAGE = 50
TRIED_PASSAGES = 10


class UploadForm(forms.Form):
    valid_from = forms.DateField(required=False)


def _render(request: HttpRequest, base: KnowledgeBase, name: str, **context: Any) -> HttpResponse:
    caller = Caller.of(request.user)
    context |= {
        "opts": base._meta,
        "original": base,
        "title": base.name,
        "tab": name,
        "may_edit": base.can_be_edited_by(caller),
        "may_read": base.can_be_read_by(caller),
    }
    status = 200 if context["may_read"] else 403
    return render_page(request, f"agents/knowledge/{name}.html", context, status=status)


def listing(request: HttpRequest, base: KnowledgeBase) -> HttpResponse:
    revisions = Revision.objects.order_by("-number").prefetch_related("tables")
    troubled = Revision.objects.filter(Q(is_indexed=False) | ~Q(error=""), document=OuterRef("pk"))
    rows = base.documents.alias(troubled=Exists(troubled)).order_by("-troubled", "name")
    rows = rows.prefetch_related(Prefetch("revisions", revisions))
    page = Paginator(rows, DOCUMENTS_PER_PAGE).get_page(request.GET.get("page"))
    return _render(
        request,
        base,
        "documents",
        page=page,
        rows=[row for document in page for row in _rows_of(document)],
        is_busy=Revision.objects.filter(document__base=base).exclude(due_at=None).exists(),
        max_bytes=settings.MAX_UPLOAD_BYTES,
        too_large=documents.too_large_message(),
    )


def _rows_of(document: Document) -> list[dict[str, Any]]:
    revisions = list(document.revisions.all())
    last_days = in_force([revision for revision in revisions if revision.is_indexed])
    return [
        {
            "revision": revision,
            "is_first": revision is revisions[0],
            "has_others": len(revisions) > 1,
            "is_spreadsheet": is_spreadsheet(document.name),
            "is_in_force": revision in last_days,
            "last_day": last_days.get(revision),
        }
        for revision in revisions
    ]


def try_query(request: HttpRequest, base: KnowledgeBase) -> HttpResponse:
    query = request.GET.get("q", "")
    found = search({base.name: TRIED_PASSAGES}, query, Caller.of(request.user))
    return _render(request, base, "try", query=query, found=found)


def upload(request: HttpRequest, base: KnowledgeBase) -> HttpResponse:
    """A file that is refused does not hold up the others."""
    actor, form = Caller.of(request.user), UploadForm(request.POST)
    documents.require_editor(base, actor)
    files, problems = request.FILES.getlist("files"), []
    if not (files and form.is_valid()):
        files, problems = [], [("", _("Choose a file, and write any date as 2026-03-01."))]
    for file in files:
        name = file.name or ""
        try:
            documents.upload_document(base, name, file.read(), actor=actor, **form.cleaned_data)
        except (Invalid, TooLarge) as refusal:
            problems.append((name, refusal.message))
    if not request.accepts("text/html"):
        return JsonResponse({"problems": [problem for _name, problem in problems]})
    for problem in problems:
        messages.error(request, ": ".join(filter(None, problem)))
    return redirect(page_of(base, "documents"))


def reindex(request: HttpRequest, base: KnowledgeBase) -> HttpResponse:
    documents.index_again(base, actor=Caller.of(request.user))
    return redirect(page_of(base, "documents"))


_CHANGES = {
    "retry": documents.retry_revision,
    "accept": documents.accept_columns,
    "discard": documents.discard_revision,
    "delete": documents.delete_document_of,
}


def change(request: HttpRequest, base: KnowledgeBase, revision_id: int, verb: str) -> HttpResponse:
    if verb not in _CHANGES:
        raise Http404
    revision = get_object_or_404(Revision, document__base=base, pk=revision_id)
    try:
        _CHANGES[verb](revision, actor=Caller.of(request.user))
    except Conflict as refusal:
        messages.error(request, refusal.message)
    return redirect(page_of(base, "documents"))
