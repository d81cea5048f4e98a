"""The REST calls for an agent's cases."""

import uuid
from datetime import datetime
from typing import Any

from django.http import HttpResponse
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from pydantic import BaseModel, Field
from rest_framework.decorators import api_view, parser_classes
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from config.core.api import PAGE_PARAMETERS, answers, page_of, paginate
from config.core.checking import parse_body, validate
from config.core.shapes import Frozen
from evolution.access import record_reading, require_case_keeper, visible_cases
from evolution.datasets.from_runs import make_case_of_run
from evolution.datasets.importing import JSON_LINES, export_cases, import_cases
from evolution.datasets.keeping import (
    Added,
    CaseChange,
    CaseTotals,
    add_cases,
    case_of,
    change_case,
    delete_case,
    revision_of,
    totals_of,
)
from evolution.datasets.lines import CaseLine
from evolution.datasets.sampling import sample_now
from evolution.evaluation.shapes import CaseContent
from evolution.models import EvalCase
from evolution.rest import agent_and_caller

Tier = EvalCase.Tier
_UPLOAD = {
    "type": "object",
    "properties": {"file": {"type": "string", "format": "binary"}, "tier": {"type": "string"}},
}


class ShownCase(CaseContent):
    id: int
    tier: EvalCase.Tier
    skill: str
    intent: str
    origin: EvalCase.Origin
    run: uuid.UUID | None
    renewed_at: datetime
    revision: str


class CaseOfRun(Frozen):
    run: uuid.UUID
    tier: EvalCase.Tier = Tier.EXTENDED


class Sampled(BaseModel):
    added: int = Field(description="In all tiers.")


class _Filter(BaseModel):
    tier: EvalCase.Tier | None = None


def _shown(case: EvalCase) -> dict[str, Any]:
    empty = {"history": [], "files": [], "recorded": [], "checks": [], "expected": ""}
    named = ("id", "tier", "skill", "intent", "origin", "renewed_at")
    labels = {name: getattr(case, name) for name in named}
    return labels | empty | case.data | {"run": case.source_run_id, "revision": revision_of(case)}


@extend_schema(
    methods=["GET"],
    operation_id="list_eval_cases",
    parameters=[*PAGE_PARAMETERS, OpenApiParameter("tier", str)],
    responses=answers(page_of("EvalCasePage", ShownCase), 403),
)
@extend_schema(
    methods=["POST"],
    operation_id="add_eval_case",
    request=CaseLine,
    responses=answers(Added, 403, 409),
)
@api_view(["GET", "POST"])
def cases(request: Request, slug: str) -> Response:
    """Those that the caller may see, newest first. A new one is `extended` unless it says."""
    agent, caller = agent_and_caller(request, slug)
    if request.method == "POST":
        require_case_keeper(agent, caller)
        new = parse_body(CaseLine, request.body).as_case(Tier.EXTENDED, EvalCase.Origin.TYPED)
        return Response(add_cases(agent, [new], actor=caller).model_dump())
    wanted = validate(_Filter, request.query_params.dict()).model_dump(exclude_none=True)
    rows = visible_cases(agent, caller).filter(**wanted).select_related("source_run")
    page = paginate(request, rows, ordering=["-id"], present=lambda row: row)
    record_reading(agent, caller, [row.source_run for row in page.data["results"]], "cases")
    return Response({**page.data, "results": [_shown(row) for row in page.data["results"]]})


@extend_schema(methods=["GET"], operation_id="get_eval_case", responses=answers(ShownCase, 403))
@extend_schema(
    methods=["PATCH"],
    operation_id="change_eval_case",
    request=CaseChange,
    responses=answers(ShownCase, 403, 409),
)
@extend_schema(methods=["DELETE"], operation_id="delete_eval_case", responses={204: None})
@api_view(["GET", "PATCH", "DELETE"])
def case(request: Request, slug: str, case_id: int) -> Response:
    agent, caller = agent_and_caller(request, slug)
    if request.method == "DELETE":
        delete_case(agent, case_id, actor=caller)
        return Response(status=204)
    if request.method == "PATCH":
        row = change_case(agent, case_id, parse_body(CaseChange, request.body), actor=caller)
    else:
        row = case_of(agent, case_id, caller)
    record_reading(agent, caller, [row.source_run], "cases")
    return Response(_shown(row))


@extend_schema(
    operation_id="add_eval_case_from_run", request=CaseOfRun, responses=answers(Added, 403, 409)
)
@api_view(["POST"])
def from_run(request: Request, slug: str) -> Response:
    agent, caller = agent_and_caller(request, slug)
    require_case_keeper(agent, caller)
    given = parse_body(CaseOfRun, request.body)
    return Response(make_case_of_run(agent, given.run, tier=given.tier, actor=caller).model_dump())


@extend_schema(
    operation_id="import_eval_cases",
    request={"multipart/form-data": _UPLOAD},
    responses=answers(Added, 403),
)
@api_view(["POST"])
@parser_classes([MultiPartParser])
def import_file(request: Request, slug: str) -> Response:
    """CSV, XLSX or JSON Lines. A refusal names each bad row, and nothing is added."""
    agent, caller = agent_and_caller(request, slug)
    require_case_keeper(agent, caller)
    tier = request.POST.get("tier", Tier.EXTENDED)
    added = import_cases(agent, request.FILES.getlist("file"), tier=tier, actor=caller)
    return Response(added.model_dump())


@extend_schema(operation_id="export_eval_cases", responses={(200, JSON_LINES): OpenApiTypes.STR})
@api_view(["GET"])
def export(request: Request, slug: str) -> HttpResponse:
    agent, caller = agent_and_caller(request, slug)
    return HttpResponse(export_cases(agent, actor=caller), content_type=JSON_LINES)


@extend_schema(operation_id="count_eval_cases", responses=answers(CaseTotals, 403))
@api_view(["GET"])
def totals(request: Request, slug: str) -> Response:
    return Response(totals_of(agent_and_caller(request, slug)[0]).model_dump())


@extend_schema(operation_id="sample_eval_cases", request=None, responses=answers(Sampled, 403, 409))
@api_view(["POST"])
def sample(request: Request, slug: str) -> Response:
    """Take the weekly sample now."""
    agent, caller = agent_and_caller(request, slug)
    return Response({"added": sample_now(agent, actor=caller)})


urlpatterns = [
    path("agents/<slug:slug>/eval-cases", cases),
    path("agents/<slug:slug>/eval-cases/from-run", from_run),
    path("agents/<slug:slug>/eval-cases/import", import_file),
    path("agents/<slug:slug>/eval-cases/export", export),
    path("agents/<slug:slug>/eval-cases/totals", totals),
    path("agents/<slug:slug>/eval-cases/sample", sample),
    path("agents/<slug:slug>/eval-cases/<int:case_id>", case),
]
