"""The list of knowledge bases, and each one's settings."""

from collections.abc import Iterator
from typing import Any

from django.contrib import admin
from django.db.models import Count, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from agents.admin.knowledge import documents
from agents.admin.owned import OwnedAdmin
from agents.models import KnowledgeBase
from config.accounts.caller import Caller
from config.core.console.attention import Concern, needs_attention
from config.core.console.base import page_of


@admin.register(KnowledgeBase)
class KnowledgeBaseAdmin(OwnedAdmin):
    add_label = _("Add a knowledge base")
    change_form_template = "agents/knowledge/settings.html"
    final_fields = ("name",)
    list_display = ("linked_name", "description", "document_count", "readers")
    list_display_links = None
    search_fields = ("name", "description")

    def get_queryset(self, request: HttpRequest) -> QuerySet[KnowledgeBase]:
        bases = KnowledgeBase.objects.with_access()
        return bases.annotate(document_count=Count("documents")).order_by("name")

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        of_agent = ("follows_agent",) if obj and obj.agent_id else ()
        readers = {
            "fields": (*of_agent, "open_to_everyone", "reader_groups"),
            "description": _("Besides its owners. No agent shows its content to anyone else."),
        }
        meaning = {
            "fields": ("local_embeddings", "embedding_model"),
            "description": _("Search by keywords is always on. Changing this indexes it again."),
        }
        return (
            (None, {"fields": ("name", "description", "owner", "owner_group")}),
            (_("Who may read it"), readers),
            (_("Also search by meaning"), meaning),
        )

    def get_urls(self) -> list[URLPattern]:
        change = require_POST(documents.change)
        return [
            self.row_url("documents", "documents", documents.listing),
            self.row_url("try", "try", documents.try_query),
            self.row_action("upload", documents.upload),
            self.row_action("index_again", documents.reindex),
            self.row_url("revisions/<int:revision_id>/<slug:verb>", "revision", change),
            *super().get_urls(),
        ]

    def response_post_save_add(self, request: HttpRequest, obj: Any) -> HttpResponse:
        return redirect(page_of(obj, "documents"))

    @admin.display(description=_("name"), ordering="name")
    def linked_name(self, base: KnowledgeBase) -> str:
        return format_html('<a class="cs-link" href="{}">{}</a>', page_of(base, "documents"), base)

    @admin.display(description=_("documents"))
    def document_count(self, base: Any) -> int:
        return base.document_count

    @admin.display(description=_("readers"))
    def readers(self, base: KnowledgeBase) -> str:
        return base.readers_in_words


@needs_attention(order=55)
def failed_documents(request: HttpRequest) -> Iterator[Concern]:
    failing = KnowledgeBase.objects.filter(documents__revisions__error__gt="").distinct()
    for base in failing.with_access():
        if base.can_be_edited_by(Caller.of(request.user)):
            text = _("“%s” has files that could not be indexed") % base
            yield Concern(text, page_of(base, "documents"), icon="menu_book")
