"""Kinds of business objects, with their values, declarations, grants and scopes."""

from datetime import datetime
from typing import Annotated, Any

from django.conf import settings
from django.db.models import Model, Q
from django.urls import path
from django.utils.translation import gettext as _
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, Field, StrictBool
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from agents.api.drafts import DraftParts
from agents.business import rights, syncing
from agents.business.importing import import_values
from agents.business.sheets import Columns
from agents.business.values import MAX_VALUES, Entry, store_values
from agents.models import AgentScope, Declaration, ObjectGrant, ObjectKind, ValueSource, ValueSync
from config.accounts.api import caller_of
from config.accounts.resources import Resource
from config.accounts.roles import ROLES
from config.core.api import PAGE_PARAMETERS, answers, in_query, page_of, paginate
from config.core.checking import parse_body, validate
from config.core.errors import NotFound
from config.core.serializers import RowSerializer
from config.core.shapes import Frozen, NoNul
from mcp_servers.api import ToolByKey

Words = Annotated[str, Field(max_length=300), NoNul]


def _kind(request: Request, name: str) -> ObjectKind:
    caller_of(request).require_role(*ROLES)
    kind = ObjectKind.objects.filter(name=name).first()
    if kind is None:
        raise NotFound(_("There is no kind of business object “%s”.") % name)
    return kind


class ObjectKindSerializer(RowSerializer):
    final_fields = ("name",)

    class Meta:
        model = ObjectKind


class DeclarationSerializer(RowSerializer):
    hidden_fields = ("kind",)
    final_fields = ("tool", "path")

    tool = ToolByKey()

    class Meta:
        model = Declaration


class ObjectGrantSerializer(RowSerializer):
    hidden_fields = ("kind",)
    final_fields = ("user", "group")

    class Meta:
        model = ObjectGrant


class ValueSourceSerializer(RowSerializer):
    hidden_fields = ("kind",)

    tool = ToolByKey()

    class Meta:
        model = ValueSource


class AgentScopeSerializer(RowSerializer):
    hidden_fields = ("agent",)
    final_fields = ("kind",)

    class Meta:
        model = AgentScope


class ObjectKinds(Resource):
    """A change takes effect at once."""

    noun = "object_kind"
    serializer_class = ObjectKindSerializer
    lookup_field = "name"

    def new_row(self) -> ObjectKind:
        return ObjectKind(owner_id=self.caller.id)

    def authorise(self, row: Any) -> None:
        rights.require_owner(row, self.caller)

    def save(self, row: Any) -> None:
        rights.require_right_to_open(row, self.caller)
        row.save()


class KindParts(Resource):
    lookup_field = "id"

    def parent(self) -> dict[str, Model]:
        return {"kind": _kind(self.request, self.kwargs["name"])}

    def authorise(self, row: Any) -> None:
        rights.require_owner(row.kind, self.caller)


class Declarations(KindParts):
    """The tool arguments that take a kind's codes."""

    noun = "declaration"
    serializer_class = DeclarationSerializer
    related = ("tool__server",)

    def authorise(self, row: Any) -> None:
        rights.require_declarer(row.kind, [row.tool] if row.pk else [], self.caller)

    def save(self, row: Any) -> None:
        rights.declare(row, actor=self.caller)


class Grants(KindParts):
    """Who may use which of a kind's values."""

    noun = "grant"
    serializer_class = ObjectGrantSerializer

    def save(self, row: Any) -> None:
        rights.save_grant(row, actor=self.caller)


class Sources(KindParts):
    """The read tool that supplies a kind's values: one at most. It runs as whoever saves it."""

    noun = "value_source"
    serializer_class = ValueSourceSerializer
    related = ("tool__server",)

    def new_row(self) -> ValueSource:
        return ValueSource(runs_as_id=self.caller.id or 0, **self.parent())

    def save(self, row: Any) -> None:
        syncing.save_source(row, actor=self.caller)


class Scopes(DraftParts):
    """The values to which an agent is limited. A change takes effect at once."""

    noun = "scope"
    serializer_class = AgentScopeSerializer
    related = ()

    def save(self, row: Any) -> None:
        rights.save_scope(row, actor=self.caller)


class ObjectValueInput(Frozen):
    code: str
    label: str | None = Field(None, description="Left out, it is kept.")
    active: StrictBool | None = Field(None, description="Left out, it is kept; true if new.")


class ObjectValuesInput(Frozen):
    values: list[ObjectValueInput] = Field(min_length=1, max_length=MAX_VALUES)
    retire_others: StrictBool = False


class ObjectValueOutput(BaseModel):
    code: str
    label: str
    active: bool


class ValuesStored(BaseModel):
    added: int
    changed: int
    retired: int
    unchanged: int


class ValueSearch(BaseModel):
    q: Words = Field("", description="A part of the code or of the label.")


class ValueImport(Frozen):
    name: Words = Field("values.csv", description="The file's name.")
    code: Words = Field("", description="The heading of the codes, unless it is Code or ID.")
    label: Words = Field("", description="The heading of the labels, unless it is Label or Name.")
    active: Words = Field("", description="The heading of the yes or no, unless it is Active.")
    sheet: Words = Field("", description="Needed if several sheets have codes.")
    retire_others: bool = Field(False, description="Retire the values that are not in the file.")


class SyncState(BaseModel):
    state: str = Field(description="pending, running, done or failed.")
    error: str
    summary: str
    synced_at: datetime | None
    due_at: datetime | None


@extend_schema(
    methods=["GET"],
    operation_id="list_object_values",
    parameters=[*in_query(ValueSearch), *PAGE_PARAMETERS],
    responses=answers(page_of("ObjectValuePage", ObjectValueOutput), 403),
)
@extend_schema(
    methods=["POST"],
    operation_id="store_object_values",
    request=ObjectValuesInput,
    responses=answers(ValuesStored, 403),
)
@api_view(["GET", "POST"])
def values(request: Request, name: str) -> Response:
    """A kind's values. Sending some adds or changes them by code: all of them, or none."""
    kind, actor = _kind(request, name), caller_of(request)
    if request.method != "POST":
        part = validate(ValueSearch, request.query_params.dict()).q
        rows = kind.entries.filter(Q(code__icontains=part) | Q(label__icontains=part))
        shown = rows.values(*ObjectValueOutput.model_fields)
        return paginate(request, shown, ordering=["code"], present=dict)
    rights.require_owner(kind, actor)
    body = parse_body(ObjectValuesInput, request.body)
    entries = (Entry(**dict(v), place=f"values.{index}") for index, v in enumerate(body.values))
    retire = body.retire_others
    tally = store_values(kind, entries, actor=actor, origin="the API", retire_others=retire)
    return Response(vars(tally))


@extend_schema(
    "import_object_values",
    parameters=in_query(ValueImport),
    request={"application/octet-stream": OpenApiTypes.BINARY},
    responses=answers(ValuesStored, 403, 413),
)
@api_view(["POST"])
def upload(request: Request, name: str) -> Response:
    """Send a spreadsheet as the body. If any row is bad, it is named and nothing changes."""
    kind, given = _kind(request, name), validate(ValueImport, request.query_params.dict())
    tally = import_values(
        kind,
        given.name,
        request.read(settings.MAX_UPLOAD_BYTES + 1),
        actor=caller_of(request),
        columns=Columns(given.code, given.label, given.active, given.sheet),
        retire_others=given.retire_others,
    )
    return Response(vars(tally))


@extend_schema(methods=["GET"], operation_id="get_value_sync", responses=answers(SyncState, 403))
@extend_schema(
    methods=["POST"],
    operation_id="request_value_sync",
    request=None,
    responses=answers(SyncState, 403, 409),
)
@api_view(["GET", "POST"])
def sync(request: Request, name: str) -> Response:
    """How the last sync went, for the kind's owners. POST asks for one now."""
    kind, actor = _kind(request, name), caller_of(request)
    rights.require_owner(kind, actor)
    if request.method == "POST":
        syncing.request_sync(kind, actor=actor)
    state = ValueSync.objects.filter(source__kind=kind).values(*SyncState.model_fields).first()
    if state is None:
        raise NotFound(_("“%s” has no read tool to sync from.") % kind)
    return Response(SyncState.model_validate(state).model_dump(mode="json"))


_KIND = "object-kinds/<slug:name>"
urlpatterns = [
    *ObjectKinds.urls("object-kinds", "slug"),
    path(f"{_KIND}/values", values),
    path(f"{_KIND}/import", upload),
    path(f"{_KIND}/sync", sync),
    *Sources.urls(f"{_KIND}/sources", "int"),
    *Declarations.urls(f"{_KIND}/declarations", "int"),
    *Grants.urls(f"{_KIND}/grants", "int"),
    *Scopes.urls("agents/<slug:slug>/scopes", "int"),
]
