"""Knowledge bases, their documents, searching them, and which of them a draft uses."""

from datetime import date, datetime
from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, Field, StrictInt
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from agents.api.drafts import DraftParts
from agents.knowledge import documents
from agents.knowledge.search import MAX_QUERY_LENGTH, Hit, search
from agents.models import KnowledgeBase, KnowledgeBinding, Revision
from config.accounts.api import caller_of
from config.accounts.resources import Resource
from config.core.api import PAGE_PARAMETERS, answers, in_query, page_of, paginate, refusals
from config.core.checking import parse_body, validate
from config.core.errors import NotFound
from config.core.serializers import RowSerializer
from config.core.shapes import Frozen

NO_CONTENT = {204: None, **refusals(403)}


class KnowledgeBaseSerializer(RowSerializer):
    final_fields = ("name",)

    class Meta:
        model = KnowledgeBase


class KnowledgeBindingSerializer(RowSerializer):
    hidden_fields = ("agent",)

    class Meta:
        model = KnowledgeBinding


class KnowledgeBases(Resource):
    """A change takes effect at once."""

    noun = "knowledge_base"
    serializer_class = KnowledgeBaseSerializer
    lookup_field = "name"

    def new_row(self) -> KnowledgeBase:
        return KnowledgeBase(owner_id=self.caller.id)

    def authorise(self, row: Any) -> None:
        documents.require_editor(row, self.caller)


class KnowledgeBindings(DraftParts):
    """The knowledge bases of an agent's draft."""

    noun = "knowledge_binding"
    serializer_class = KnowledgeBindingSerializer
    related = ()


class UploadOptions(Frozen):
    name: str = Field(description="The file's name. It replaces the document of that name.")
    valid_from: date | None = Field(None, description="Of a spreadsheet.")
    accept_columns: bool = Field(False, description="Use it even if its columns have changed.")


class DocumentRevision(BaseModel):
    id: int
    name: str
    number: int
    valid_from: date | None
    state: Revision.State
    percent: int
    error: str
    column_changes: list[str]
    is_held: bool = Field(description="Whether its changed columns wait to be accepted.")
    is_indexed: bool
    uploaded_by: str
    created_at: datetime


class KnowledgeQuery(Frozen):
    query: str = Field(min_length=1, max_length=MAX_QUERY_LENGTH)
    limit: StrictInt = Field(5, ge=1, le=50)


class KnowledgeFound(BaseModel):
    results: list[Hit]
    problems: list[str]


def _readable(request: Request, name: str) -> KnowledgeBase:
    base = KnowledgeBase.objects.with_access().filter(name=name).first()
    if base is None or not base.can_be_read_by(caller_of(request)):
        raise NotFound(f"No knowledge base “{name}” is open to you.")
    return base


def _revisions(base: KnowledgeBase) -> QuerySet[Revision]:
    return Revision.objects.filter(document__base=base).select_related("document")


def _shown(revision: Revision) -> dict[str, Any]:
    values = {
        key: getattr(revision, key) for key in DocumentRevision.model_fields.keys() - {"name"}
    }
    return DocumentRevision(name=revision.document.name, **values).model_dump()


@extend_schema(
    methods=["GET"],
    operation_id="list_revisions",
    parameters=PAGE_PARAMETERS,
    responses=answers(page_of("DocumentRevisionPage", DocumentRevision)),
)
@extend_schema(
    methods=["POST"],
    operation_id="upload_document",
    parameters=in_query(UploadOptions),
    request={"application/octet-stream": OpenApiTypes.BINARY},
    responses=answers(DocumentRevision, 403, 413),
)
@api_view(["GET", "POST"])
def revisions(request: Request, name: str) -> Response:
    """Each upload of each document. To add one, send the file as the body."""
    base, actor = _readable(request, name), caller_of(request)
    if request.method != "POST":
        return paginate(request, _revisions(base), ordering=["id"], present=_shown)
    options = validate(UploadOptions, request.query_params.dict()).model_dump()
    data = request.read(settings.MAX_UPLOAD_BYTES + 1)
    return Response(_shown(documents.upload_document(base, data=data, actor=actor, **options)))


def _change(operation: str, method: str, about: str, change: Any) -> Any:
    def view(request: Request, name: str, revision_id: int) -> Response:
        revision = get_object_or_404(_revisions(_readable(request, name)), pk=revision_id)
        change(revision, actor=caller_of(request))
        return Response(status=204)

    described = extend_schema(operation, description=about, request=None, responses=NO_CONTENT)
    return described(api_view([method])(view))


@extend_schema("search_knowledge", request=KnowledgeQuery, responses=answers(KnowledgeFound))
@api_view(["POST"])
def search_base(request: Request, name: str) -> Response:
    """The passages that an agent would get for you, best first."""
    base, asked = _readable(request, name), parse_body(KnowledgeQuery, request.body)
    found = search({base.name: asked.limit}, asked.query, caller_of(request))
    return Response(KnowledgeFound(results=found.hits, problems=found.problems).model_dump())


_ONE = "knowledge-bases/<slug:name>/revisions/<int:revision_id>"
_CHANGES = {
    "": ("discard_revision", "DELETE", "Only this revision.", documents.discard_revision),
    "/document": (
        "delete_document",
        "DELETE",
        "With every revision.",
        documents.delete_document_of,
    ),
    "/retry": ("retry_revision", "POST", "Index it now.", documents.retry_revision),
    "/accept": ("accept_columns", "POST", "Accept its changed columns.", documents.accept_columns),
}
urlpatterns = [
    *KnowledgeBases.urls("knowledge-bases", "slug"),
    *KnowledgeBindings.urls("agents/<slug:slug>/knowledge", "int"),
    path("knowledge-bases/<slug:name>/search", search_base),
    path("knowledge-bases/<slug:name>/revisions", revisions),
    *(path(_ONE + route, _change(*change)) for route, change in _CHANGES.items()),
]
