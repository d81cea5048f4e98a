"""The REST calls that compare the draft with the live version."""

from typing import Literal

from django.urls import path
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, Field
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from agents.drafts import snapshot_draft
from config.core.api import answers
from config.core.checking import parse_body
from config.core.shapes import Frozen
from evolution.comparing.against_live import Comparison, default_tiers, start_missing
from evolution.comparing.guard import regression_problems
from evolution.comparing.pairs import PairedTotals, ShownPair, read_pairs, totals_by_tier
from evolution.rest import agent_and_caller


class ComparisonRequest(Frozen):
    tiers: tuple[Literal["core", "extended", "hidden"], ...] = Field(
        (), max_length=3, description="Default: core and hidden, or extended if those are empty."
    )


class ShownComparison(BaseModel):
    digest: str
    live_version: int | None
    under_way: list[int] = Field(description="The evaluations that it is waiting for.")
    problems: list[str] = Field(description="Why the need for no regression refuses a publish.")
    totals: list[PairedTotals]
    cases: list[ShownPair] = Field(description="At most 50, regressions first. None is hidden.")


@extend_schema(
    methods=["GET"], operation_id="get_comparison", responses=answers(ShownComparison, 403)
)
@extend_schema(
    methods=["POST"],
    operation_id="complete_comparison",
    request=ComparisonRequest,
    responses=answers(ShownComparison, 403),
)
@api_view(["GET", "POST"])
def comparison(request: Request, slug: str) -> Response:
    """The draft against the live version. POST starts the evaluations that are missing."""
    agent, caller = agent_and_caller(request, slug)
    draft = snapshot_draft(agent)
    if request.method == "POST":
        tiers = parse_body(ComparisonRequest, request.body or b"{}").tiers
        start_missing(agent, draft, tiers or default_tiers(agent), actor=caller)
    found = Comparison(agent, draft)
    shown = ShownComparison(
        digest=draft.digest,
        live_version=found.live.number if found.live else None,
        under_way=[evaluation.pk for evaluation in found.under_way()],
        problems=list(regression_problems(draft, slug)),
        totals=totals_by_tier(found.pairs),
        cases=read_pairs(agent, found.pairs, caller),
    )
    return Response(shown.model_dump())


urlpatterns = [path("agents/<slug:slug>/comparison", comparison)]
