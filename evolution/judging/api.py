"""The REST calls for evaluation settings, blind reviews and calibration."""

from django.urls import path
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, Field
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from config.core.api import answers
from config.core.checking import parse_body
from evolution.access import require_evaluator
from evolution.judging.calibration import Calibration, calibration_of
from evolution.judging.reviews import (
    GivenScores,
    ToReview,
    add_review,
    next_to_review,
    require_reviewer,
)
from evolution.judging.settings import SettingsChange, change_settings, shown_settings
from evolution.models import EvalSettings
from evolution.rest import agent_and_caller


class NextToReview(BaseModel):
    answer: ToReview | None = Field(description="Null if none is left that you may read.")


class AddedReview(BaseModel):
    id: int


@extend_schema(
    methods=["GET"], operation_id="get_eval_settings", responses=answers(SettingsChange, 403)
)
@extend_schema(
    methods=["PATCH"],
    operation_id="change_eval_settings",
    request=SettingsChange,
    responses=answers(SettingsChange, 403, 409),
)
@api_view(["GET", "PATCH"])
def settings(request: Request, slug: str) -> Response:
    agent, caller = agent_and_caller(request, slug)
    if request.method == "GET":
        return Response(shown_settings(EvalSettings.of(agent)))
    require_evaluator(agent, caller)
    change = parse_body(SettingsChange, request.body)
    return Response(shown_settings(change_settings(agent, change, actor=caller)))


@extend_schema(operation_id="get_calibration", responses=answers(Calibration, 403))
@api_view(["GET"])
def calibration(request: Request, slug: str) -> Response:
    """To adopt proposed weights, send them to the settings."""
    agent, _caller = agent_and_caller(request, slug)
    return Response(calibration_of(EvalSettings.of(agent)).model_dump())


@extend_schema(
    methods=["GET"], operation_id="next_answer_to_review", responses=answers(NextToReview, 403)
)
@extend_schema(
    methods=["POST"],
    operation_id="review_answer",
    request=GivenScores,
    responses=answers(AddedReview, 403, 409),
)
@api_view(["GET", "POST"])
def queue(request: Request, slug: str) -> Response:
    agent, caller = agent_and_caller(request, slug)
    require_reviewer(agent, caller)
    if request.method == "GET":
        return Response(NextToReview(answer=next_to_review(agent, caller)).model_dump())
    review = add_review(agent, parse_body(GivenScores, request.body), actor=caller)
    return Response({"id": review.pk})


urlpatterns = [
    path("agents/<slug:slug>/eval-settings", settings),
    path("agents/<slug:slug>/calibration", calibration),
    path("agents/<slug:slug>/calibration/queue", queue),
]
