"""An agent's diagnosis, as its page and REST show it."""

from django.db.models import Count, Q, Sum
from django.urls import path
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, Field
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from agents.models import Agent
from config.accounts.caller import Caller
from config.core.api import answers
from config.core.shapes import ExactNumber
from evolution.diagnosis.diagnosing import request_diagnosis
from evolution.diagnosis.failures import Cause, ranked_causes
from evolution.diagnosis.online import midnight
from evolution.diagnosis.watching import Contrast, contrasts_of
from evolution.judging.calibration import untrusted_judges
from evolution.models import Diagnosis, EvalSettings, LiveScore
from evolution.rest import agent_and_caller


class JudgedToday(BaseModel):
    scored: int
    missing: int = Field(description="The judge failed.")
    cost: ExactNumber


class ShownDiagnosis(BaseModel):
    is_under_way: bool
    error: str
    causes: list[Cause]
    today: JudgedToday
    contrasts: list[Contrast]
    untrusted_judges: list[str]


def shown_diagnosis(agent: Agent, viewer: Caller) -> ShownDiagnosis:
    settings, job = EvalSettings.of(agent), Diagnosis.objects.filter(agent=agent).first()
    today = agent.live_scores.filter(created_at__gte=midnight()).aggregate(
        scored=Count("verdict"),
        missing=Count("pk", filter=Q(state=LiveScore.State.FAILED)),
        cost=Sum("cost", default=0),
    )
    return ShownDiagnosis(
        is_under_way=bool(job and job.due_at),
        error=job.error if job else "",
        causes=ranked_causes(agent, viewer),
        today=JudgedToday(**today),
        contrasts=contrasts_of(settings),
        untrusted_judges=untrusted_judges(settings),
    )


@extend_schema(
    methods=["GET"], operation_id="get_diagnosis", responses=answers(ShownDiagnosis, 403)
)
@extend_schema(
    methods=["POST"],
    operation_id="request_diagnosis",
    request=None,
    responses=answers(ShownDiagnosis, 403),
)
@api_view(["GET", "POST"])
def diagnosis(request: Request, slug: str) -> Response:
    """POST has new failures classed now, and not within the hour."""
    agent, caller = agent_and_caller(request, slug)
    if request.method == "POST":
        request_diagnosis(agent, actor=caller)
    return Response(shown_diagnosis(agent, caller).model_dump())


urlpatterns = [path("agents/<slug:slug>/diagnosis", diagnosis)]
