"""The REST calls for skills and their sources."""

import io
from datetime import datetime
from typing import Any

from django.urls import path
from django.utils.translation import gettext as _
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from pydantic import BaseModel, StrictBool
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from config.accounts.api import caller_of
from config.accounts.resources import Resource
from config.accounts.roles import ROLES
from config.core.api import PAGE_PARAMETERS, answers, page_of, paginate
from config.core.checking import parse_body
from config.core.errors import NotFound
from config.core.serializers import SecretHolderSerializer
from config.core.shapes import Frozen
from skills import catalogue
from skills.limits import source_limits
from skills.models import Skill, SkillSource, SyncTask


class SkillSourceSerializer(SecretHolderSerializer):
    final_fields = ("name", "kind")

    offers = serializers.ListField(child=serializers.DictField(), read_only=True)

    class Meta:
        model = SkillSource


class SkillSources(Resource):
    """Where skills come from. Saving one starts a sync."""

    noun = "skill_source"
    lookup_field = "name"
    serializer_class = SkillSourceSerializer

    def new_row(self) -> SkillSource:
        return SkillSource(owner_id=self.caller.id)

    def authorise(self, row: SkillSource) -> None:
        catalogue.require_editor(row, self.caller)

    def save(self, row: SkillSource) -> None:
        catalogue.save_source(row, actor=self.caller)


class SkillOutput(BaseModel):
    id: int
    source: str
    name: str
    version: int
    digest: str
    description: str
    warnings: list[str]
    has_scripts: bool
    is_latest: bool
    enabled: bool
    listed: bool


class SkillSyncOutput(BaseModel):
    state: str
    attempts: int
    due_at: datetime | None
    error: str
    notes: list[str]
    problems: list[str]


class SkillSwitch(Frozen):
    enabled: StrictBool


def _present(skill: Skill) -> dict[str, Any]:
    return SkillOutput(**vars(skill), source=skill.source.name).model_dump()


def _last_sync(source: SkillSource) -> Response:
    task = _found(SyncTask.objects.filter(source=source))
    return Response(SkillSyncOutput(**vars(task)).model_dump(mode="json"))


def _found(rows: Any) -> Any:
    if row := rows.first():
        return row
    raise NotFound(_("There is no such %s.") % rows.model._meta.verbose_name)


def _source(request: Request, name: str) -> SkillSource:
    caller_of(request).require_role(*ROLES)
    return _found(SkillSource.objects.filter(name=name.replace("\0", " ")))


@extend_schema(
    operation_id="list_skills",
    parameters=PAGE_PARAMETERS,
    responses=answers(page_of("SkillPage", SkillOutput), 403),
)
@api_view(["GET"])
def skill_list(request: Request) -> Response:
    """Every version of every skill."""
    caller_of(request).require_role(*ROLES)
    return paginate(request, Skill.objects.shown(), ordering=["id"], present=_present)


@extend_schema(
    operation_id="switch_skill", request=SkillSwitch, responses=answers(SkillOutput, 403)
)
@api_view(["POST"])
def switch(request: Request, skill_id: int) -> Response:
    """Enable or disable all versions of a skill, at once and for every agent."""
    caller = caller_of(request)
    caller.require_role(*catalogue.SWITCHERS)
    rows = Skill.objects.shown().filter(pk=skill_id)
    enabled = parse_body(SkillSwitch, request.body).enabled
    catalogue.set_enabled(_found(rows), enabled=enabled, actor=caller)
    return Response(_present(_found(rows)))


@extend_schema(
    operation_id="upload_skills",
    parameters=[OpenApiParameter("source", str, required=True)],
    request={"application/zip": OpenApiTypes.BINARY},
    responses=answers(SkillSyncOutput, 403, 409, 413),
)
@api_view(["POST"])
def upload(request: Request) -> Response:
    """The body is a zip archive. It becomes all that the named source offers."""
    caller = caller_of(request)
    caller.require_role(*catalogue.AUTHORS)
    archive = io.BytesIO(request.read(source_limits().size + 1))
    name = request.query_params.get("source", "")
    return _last_sync(catalogue.upload_skills(name, archive, actor=caller))


@extend_schema(
    methods=["GET"], operation_id="get_skill_sync", responses=answers(SkillSyncOutput, 403)
)
@extend_schema(
    methods=["POST"],
    operation_id="sync_skills",
    request=None,
    responses=answers(SkillSyncOutput, 403),
)
@api_view(["GET", "POST"])
def sync(request: Request, name: str) -> Response:
    """The source's last sync. POST starts one, or retries the waiting one now."""
    source = _source(request, name)
    if request.method == "POST":
        catalogue.request_sync(source.pk, actor=caller_of(request))
    return _last_sync(source)


class SkillPurgeOutput(BaseModel):
    removed: int


@extend_schema(operation_id="purge_skills", request=None, responses=answers(SkillPurgeOutput, 403))
@api_view(["POST"])
def purge(request: Request, name: str) -> Response:
    """Drop the source's old versions that nothing uses."""
    removed = catalogue.purge_source(_source(request, name).pk, actor=caller_of(request))
    return Response({"removed": removed})


urlpatterns = [
    path("skills", skill_list),
    path("skills/upload", upload),
    path("skills/<int:skill_id>/switch", switch),
    *SkillSources.urls("skill-sources", "str"),
    path("skill-sources/<str:name>/sync", sync),
    path("skill-sources/<str:name>/purge", purge),
]
