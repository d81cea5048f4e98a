"""The REST calls for proposals."""

from datetime import datetime

from django.urls import path
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from config.accounts.caller import Caller
from config.core.api import PAGE_PARAMETERS, answers, page_of, paginate
from config.core.checking import parse_body
from evolution.access import require_evaluator
from evolution.improving import proposals, schedules
from evolution.improving.reading import ShownProposal, WholeProposal, read_proposal, shown_proposal
from evolution.models import Proposal
from evolution.rest import agent_and_caller


class ShownSchedule(BaseModel):
    schedule: schedules.Repeated | None = None
    set_by: str | None = None
    next_at: datetime | None = None
    skipped_because: str = ""


def _whole(proposal: Proposal, caller: Caller) -> Response:
    return Response(read_proposal(proposal, caller).model_dump())


@extend_schema(
    methods=["GET"],
    operation_id="list_proposals",
    parameters=PAGE_PARAMETERS,
    responses=answers(page_of("ProposalPage", ShownProposal), 403),
)
@extend_schema(
    methods=["POST"],
    operation_id="start_proposal",
    request=proposals.Improvement,
    responses=answers(WholeProposal, 403, 409),
)
@api_view(["GET", "POST"])
def proposal_list(request: Request, slug: str) -> Response:
    """Newest first. POST starts a search, which a worker takes up."""
    agent, caller = agent_and_caller(request, slug)
    if request.method == "GET":
        rows = agent.proposals.select_related("version", "started_by")
        return paginate(
            request, rows, ordering=["-id"], present=lambda row: shown_proposal(row).model_dump()
        )
    wanted = parse_body(proposals.Improvement, request.body or b"{}")
    return _whole(proposals.start_proposal(agent.pk, wanted, actor=caller), caller)


@extend_schema(operation_id="get_proposal", responses=answers(WholeProposal, 403))
@api_view(["GET"])
def proposal(request: Request, slug: str, proposal_id: int) -> Response:
    """Its progress, and then its text, scores and cost."""
    agent, caller = agent_and_caller(request, slug)
    return _whole(proposals.proposal_of(agent, proposal_id), caller)


@extend_schema(
    operation_id="accept_proposal", request=None, responses=answers(WholeProposal, 403, 409)
)
@api_view(["POST"])
def accept(request: Request, slug: str, proposal_id: int) -> Response:
    """Put its text into the draft. Nothing is published."""
    agent, caller = agent_and_caller(request, slug)
    return _whole(proposals.accept_proposal(agent.pk, proposal_id, actor=caller), caller)


@extend_schema(operation_id="cancel_proposal", request=None, responses=answers(WholeProposal, 403))
@api_view(["POST"])
def cancel(request: Request, slug: str, proposal_id: int) -> Response:
    """Stop the search, or turn down what it found."""
    agent, caller = agent_and_caller(request, slug)
    return _whole(proposals.cancel_proposal(agent, proposal_id, actor=caller), caller)


_SCHEDULE = answers(ShownSchedule, 403)


@extend_schema(methods=["GET"], operation_id="get_proposal_schedule", responses=_SCHEDULE)
@extend_schema(
    methods=["PUT"],
    operation_id="set_proposal_schedule",
    request=schedules.Repeated,
    responses=_SCHEDULE,
)
@extend_schema(methods=["DELETE"], operation_id="end_proposal_schedule", responses=_SCHEDULE)
@api_view(["GET", "PUT", "DELETE"])
def schedule(request: Request, slug: str) -> Response:
    """A search every so many days, with the rights of whoever set it."""
    agent, caller = agent_and_caller(request, slug)
    if request.method == "PUT":
        require_evaluator(agent, caller)
        schedules.set_schedule(agent.pk, parse_body(schedules.Repeated, request.body), actor=caller)
    elif request.method == "DELETE":
        schedules.end_schedule(agent, actor=caller)
    shown = ShownSchedule()
    if row := schedules.schedule_of(agent):
        shown = ShownSchedule(
            schedule=schedules.Repeated(**row.request, every_days=row.every_days),
            set_by=row.set_by.username,
            next_at=row.next_at,
            skipped_because=row.skipped_because,
        )
    return Response(shown.model_dump())


urlpatterns = [
    path("agents/<slug:slug>/proposals", proposal_list),
    path("agents/<slug:slug>/proposals/schedule", schedule),
    path("agents/<slug:slug>/proposals/<int:proposal_id>", proposal),
    path("agents/<slug:slug>/proposals/<int:proposal_id>/accept", accept),
    path("agents/<slug:slug>/proposals/<int:proposal_id>/cancel", cancel),
]
