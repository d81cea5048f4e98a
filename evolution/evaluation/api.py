"""The REST calls for evaluations."""

from typing import Any, Literal

from django.urls import path
from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from pydantic import Field, StrictBool, field_validator
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from config.core.api import PAGE_PARAMETERS, answers, page_of, paginate
from config.core.checking import parse_body
from config.core.shapes import ExactNumber, Frozen
from evolution.evaluation import reports, running
from evolution.evaluation.estimates import Estimate
from evolution.evaluation.reports import Report, ShownEvaluation, ShownResult
from evolution.models import CaseResult, Evaluation
from evolution.rest import agent_and_caller


class EvaluationRequest(Frozen):
    target: Literal["draft", "live"] = "draft"
    tiers: tuple[Literal["core", "extended", "hidden"], ...] = Field(
        ("core", "extended", "hidden"), json_schema_extra={"minItems": 1}
    )
    is_judged: StrictBool = True
    may_reuse: StrictBool = True
    budget: ExactNumber | None = None

    @field_validator("tiers")
    @classmethod
    def _has_a_tier(cls, tiers: tuple[str, ...]) -> tuple[str, ...]:
        if not tiers:
            raise ValueError(_("Choose at least one tier."))
        return tuple(dict.fromkeys(tiers))


class Resumption(Frozen):
    budget: ExactNumber | None = Field(
        None, description="For the whole evaluation. Left out, it stays. Null lifts it."
    )


def _report(evaluation: Evaluation, status: int = 200) -> Response:
    return Response(reports.report_of(evaluation).model_dump(), status)


@extend_schema(
    methods=["GET"],
    operation_id="list_evaluations",
    parameters=PAGE_PARAMETERS,
    responses=answers(page_of("EvaluationPage", ShownEvaluation), 403),
)
@extend_schema(
    methods=["POST"],
    operation_id="start_evaluation",
    request=EvaluationRequest,
    responses=answers(Report, 403),
)
@api_view(["GET", "POST"])
def evaluations(request: Request, slug: str) -> Response:
    """Newest first. POST starts one, which a worker takes up."""
    agent, caller = agent_and_caller(request, slug)
    if request.method == "GET":
        return paginate(
            request,
            reports.listed(agent.evaluations.all()),
            ordering=["-id"],
            present=lambda row: reports.shown_evaluation(row).model_dump(),
        )
    given = parse_body(EvaluationRequest, request.body or b"{}")
    snapshot, version = running.subject_of(agent, given.target)
    how: dict[str, Any] = {name: value for name, value in given if name != "target"}
    return _report(
        running.start_evaluation(agent, snapshot=snapshot, version=version, actor=caller, **how)
    )


@extend_schema(
    operation_id="estimate_evaluation", request=EvaluationRequest, responses=answers(Estimate, 403)
)
@api_view(["POST"])
def estimate(request: Request, slug: str) -> Response:
    """What starting it would cost. Nothing is run."""
    agent, caller = agent_and_caller(request, slug)
    given = parse_body(EvaluationRequest, request.body or b"{}")
    snapshot, _version = running.subject_of(agent, given.target)
    how = given.model_dump(exclude={"target", "budget"})
    found = running.estimate_evaluation(agent, snapshot=snapshot, actor=caller, **how)
    return Response(found.model_dump())


@extend_schema(operation_id="get_evaluation", responses=answers(Report, 403))
@api_view(["GET"])
def evaluation(request: Request, slug: str, evaluation_id: int) -> Response:
    """Its progress, and the totals of each tier."""
    return _report(running.evaluation_of(agent_and_caller(request, slug)[0], evaluation_id))


@extend_schema(
    operation_id="list_evaluation_results",
    parameters=PAGE_PARAMETERS,
    responses=answers(page_of("ResultPage", ShownResult), 403),
)
@api_view(["GET"])
def results(request: Request, slug: str, evaluation_id: int) -> Response:
    """Of the cases that you may read."""
    agent, caller = agent_and_caller(request, slug)
    found = running.evaluation_of(agent, evaluation_id)
    marking, shown = reports.Marking(found), list[CaseResult]()

    def present(result: CaseResult) -> object:
        shown.append(result)
        return marking.shown(result).model_dump()

    rows = reports.visible_results(found, caller)
    page = paginate(request, rows, ordering=["id"], present=present)
    reports.record_results_read(found, caller, shown)
    return page


@extend_schema(operation_id="cancel_evaluation", request=None, responses=answers(Report, 403))
@api_view(["POST"])
def cancel(request: Request, slug: str, evaluation_id: int) -> Response:
    """The cases under way are finished and kept."""
    agent, caller = agent_and_caller(request, slug)
    return _report(running.cancel_evaluation(agent, evaluation_id, actor=caller))


@extend_schema(
    operation_id="resume_evaluation", request=Resumption, responses=answers(Report, 403, 409)
)
@api_view(["POST"])
def resume(request: Request, slug: str, evaluation_id: int) -> Response:
    """Run the cases that have no result yet."""
    agent, caller = agent_and_caller(request, slug)
    given = parse_body(Resumption, request.body or b"{}")
    stored = running.evaluation_of(agent, evaluation_id).budget
    budget = given.budget if "budget" in given.model_fields_set else stored
    return _report(running.resume_evaluation(agent, evaluation_id, budget=budget, actor=caller))


urlpatterns = [
    path("agents/<slug:slug>/evaluations", evaluations),
    path("agents/<slug:slug>/evaluations/estimate", estimate),
    path("agents/<slug:slug>/evaluations/<int:evaluation_id>", evaluation),
    path("agents/<slug:slug>/evaluations/<int:evaluation_id>/results", results),
    path("agents/<slug:slug>/evaluations/<int:evaluation_id>/cancel", cancel),
    path("agents/<slug:slug>/evaluations/<int:evaluation_id>/resume", resume),
]
