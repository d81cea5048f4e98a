"""The REST calls for an agent's findings."""

from django.urls import path
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from config.core.api import PAGE_PARAMETERS, answers, page_of, paginate
from config.core.checking import validate
from evolution.findings.triage import (
    Filters,
    ShownFinding,
    findings_of,
    read_findings,
    set_dismissed,
)
from evolution.rest import agent_and_caller


@extend_schema(
    operation_id="list_findings",
    parameters=[*PAGE_PARAMETERS, *(OpenApiParameter(name, str) for name in Filters.model_fields)],
    responses=answers(page_of("FindingPage", ShownFinding), 403),
)
@api_view(["GET"])
def findings(request: Request, slug: str) -> Response:
    """Newest first. `state` is `open` unless given, and may be `all`."""
    agent, caller = agent_and_caller(request, slug)
    rows = findings_of(agent, validate(Filters, request.query_params.dict()))
    page = paginate(request, rows, ordering=["-id"], present=lambda finding: finding)
    shown = read_findings(agent, page.data["results"], caller)
    return Response({**page.data, "results": [each.model_dump(mode="json") for each in shown]})


def _set(request: Request, slug: str, finding_id: int, *, is_dismissed: bool) -> Response:
    agent, caller = agent_and_caller(request, slug)
    finding = set_dismissed(agent, finding_id, is_dismissed, actor=caller)
    return Response(read_findings(agent, [finding], caller)[0].model_dump(mode="json"))


@extend_schema(
    operation_id="dismiss_finding", request=None, responses=answers(ShownFinding, 403, 409)
)
@api_view(["POST"])
def dismiss(request: Request, slug: str, finding_id: int) -> Response:
    return _set(request, slug, finding_id, is_dismissed=True)


@extend_schema(
    operation_id="reopen_finding", request=None, responses=answers(ShownFinding, 403, 409)
)
@api_view(["POST"])
def reopen(request: Request, slug: str, finding_id: int) -> Response:
    return _set(request, slug, finding_id, is_dismissed=False)


urlpatterns = [
    path("agents/<slug:slug>/findings", findings),
    path("agents/<slug:slug>/findings/<int:finding_id>/dismiss", dismiss),
    path("agents/<slug:slug>/findings/<int:finding_id>/reopen", reopen),
]
