"""The REST calls for an agent's practices, and the figures about its trails."""

from datetime import datetime

from django.urls import path
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, Field
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from agents.models import Agent
from config.accounts.caller import Caller
from config.core.api import PAGE_PARAMETERS, answers, page_of, paginate
from config.core.checking import parse_body
from evolution.models import Practice, TrailStudy
from evolution.practices.deciding import Acceptance, accept_practice, dismiss_practice
from evolution.practices.figures import Figures
from evolution.practices.reading import (
    ShownPractice,
    record_study_read,
    shown_figures,
    shown_practice,
)
from evolution.practices.studying import request_study
from evolution.rest import agent_and_caller


class Study(BaseModel):
    status: str | None = Field(description="Null if there has been none.")
    error: str
    counted_at: datetime | None
    figures: Figures | None


def _one(agent: Agent, practice: Practice, caller: Caller) -> Response:
    shown = shown_practice(practice, caller)
    record_study_read(agent, caller, [shown])
    return Response(shown.model_dump(mode="json"))


@extend_schema(
    operation_id="list_practices",
    parameters=PAGE_PARAMETERS,
    responses=answers(page_of("PracticePage", ShownPractice), 403),
)
@api_view(["GET"])
def practices(request: Request, slug: str) -> Response:
    """Newest first."""
    agent, caller = agent_and_caller(request, slug)
    shown: list[ShownPractice] = []

    def present(practice: Practice) -> object:
        shown.append(shown_practice(practice, caller))
        return shown[-1].model_dump(mode="json")

    page = paginate(request, agent.practices.all(), ordering=["-id"], present=present)
    record_study_read(agent, caller, shown)
    return page


@extend_schema(
    operation_id="accept_practice", request=Acceptance, responses=answers(ShownPractice, 403, 409)
)
@api_view(["POST"])
def accept(request: Request, slug: str, practice_id: int) -> Response:
    """Its tips show at once. Accept it again to change them."""
    agent, caller = agent_and_caller(request, slug)
    given = parse_body(Acceptance, request.body or b"{}")
    return _one(agent, accept_practice(agent, practice_id, given, actor=caller), caller)


@extend_schema(operation_id="dismiss_practice", request=None, responses=answers(ShownPractice, 403))
@api_view(["POST"])
def dismiss(request: Request, slug: str, practice_id: int) -> Response:
    agent, caller = agent_and_caller(request, slug)
    return _one(agent, dismiss_practice(agent, practice_id, actor=caller), caller)


@extend_schema(methods=["GET"], operation_id="get_study", responses=answers(Study, 403))
@extend_schema(
    methods=["POST"], operation_id="request_study", request=None, responses=answers(Study, 403)
)
@api_view(["GET", "POST"])
def study(request: Request, slug: str) -> Response:
    """The figures about the agent's approval trails. POST has them studied again."""
    agent, caller = agent_and_caller(request, slug)
    if request.method == "POST":
        request_study(agent, actor=caller)
    latest = TrailStudy.objects.filter(agent=agent).first()
    figures = shown_figures(latest, caller)
    record_study_read(agent, caller, [], figures)
    shown = Study(
        status=latest.state if latest else None,
        error=latest.error if latest else "",
        counted_at=latest.counted_at if latest else None,
        figures=figures,
    )
    return Response(shown.model_dump(mode="json"))


urlpatterns = [
    path("agents/<slug:slug>/practices", practices),
    path("agents/<slug:slug>/practices/study", study),
    path("agents/<slug:slug>/practices/<int:practice_id>/accept", accept),
    path("agents/<slug:slug>/practices/<int:practice_id>/dismiss", dismiss),
]
