"""Requests for a second person's review."""

from datetime import datetime
from typing import Annotated, Any

from django.utils.translation import gettext as _
from drf_spectacular.utils import OpenApiParameter, extend_schema
from pydantic import BaseModel, Field
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from agents import reviews
from agents.api.agents import named_agent
from agents.candidates import GrayPlan
from agents.loosening import loosenings
from agents.models import ReviewRequest
from config.accounts.api import caller_of
from config.accounts.roles import ROLES
from config.core.api import PAGE_PARAMETERS, answers, page_of, paginate
from config.core.checking import parse_body
from config.core.errors import Invalid, NotFound
from config.core.shapes import Frozen, NoNul

Note = Annotated[str, Field(max_length=500), NoNul]
VersionNumber = Annotated[int, Field(ge=1, lt=2**31, strict=True)]


class PublishInput(Frozen):
    note: Note = ""
    reviewed_digest: str | None = Field(
        None, description="The draft's digest as you read it. If it has changed, the answer is 409."
    )
    gray: GrayPlan | None = Field(None, description="Publish it as a candidate, to these people.")


class ApproveInput(Frozen):
    compared_with: VersionNumber | None = Field(
        description="The request's `live_version` as you read it. If that has changed: 409."
    )


class RejectInput(Frozen):
    reason: Annotated[str, Field(max_length=2000), NoNul]


class ReviewSummary(BaseModel):
    id: int
    kind: str = Field(description="`publish`, `rollback` or `mark_as_read`.")
    state: str = Field(description="`pending`, `approved`, `rejected`, `withdrawn` or `replaced`.")
    agent: str | None
    tool: str | None
    version: int | None = Field(description="The one to go back to, or that approving made.")
    note: str
    requested_by: str
    requested_at: datetime
    decided_by: str
    decided_at: datetime | None
    reason: str


class Review(ReviewSummary):
    content: dict[str, Any] = Field(description="The snapshot to make live, or the tool as it was.")
    gray: GrayPlan | None
    live_version: int | None
    loosenings: list[str] = Field(description="While it is pending: against the live version.")


_ROWS = ReviewRequest.objects.select_related("agent", "tool__server", "version", "requested_by")


def _summary(row: ReviewRequest) -> dict[str, Any]:
    names = {
        "agent": row.agent and row.agent.slug,
        "tool": row.tool and row.tool.key,
        "version": row.version and row.version.number,
        "requested_by": row.requested_by.username,
    }
    return {name: names.get(name, getattr(row, name)) for name in ReviewSummary.model_fields}


def review_object(review_id: int) -> dict[str, Any]:
    row = _ROWS.get(pk=review_id)
    live = row.agent.current_version if row.agent else None
    old = live.snapshot if live else None
    is_open = row.agent and row.state == ReviewRequest.State.PENDING
    return _summary(row) | {
        "gray": row.gray,
        "content": row.content,
        "live_version": live and live.number,
        "loosenings": loosenings(old, row.snapshot, row.agent) if is_open else [],
    }


@extend_schema(
    operation_id="list_reviews",
    parameters=[
        *PAGE_PARAMETERS,
        OpenApiParameter("state", str, enum=ReviewRequest.State.values),
        OpenApiParameter("agent", str, description="Its slug."),
    ],
    responses=answers(page_of("ReviewPage", ReviewSummary), 403),
)
@api_view(["GET"])
def review_list(request: Request) -> Response:
    """Newest first."""
    caller, states = caller_of(request), ReviewRequest.State.values
    caller.require_role(*ROLES)
    rows = _ROWS.defer("content", "version__content")
    if state := request.query_params.get("state"):
        if state not in states:
            raise Invalid(_("Use one of: %s.") % ", ".join(states), field="state")
        rows = rows.filter(state=state)
    if slug := request.query_params.get("agent"):
        rows = rows.filter(agent=named_agent(slug.replace("\0", "?"), caller))
    return paginate(request, rows, ordering=["-id"], present=_summary)


@extend_schema(operation_id="get_review", responses=answers(Review, 403))
@api_view(["GET"])
def review_detail(request: Request, review_id: int) -> Response:
    """With exactly what approving it would make live."""
    _require_visible(request, review_id)
    return Response(review_object(review_id))


@extend_schema(
    operation_id="request_review", request=PublishInput, responses=answers(Review, 403, 409)
)
@api_view(["POST"])
def ask(request: Request, slug: str) -> Response:
    """Ask a publisher to publish the draft as it is now. For its editors and for publishers."""
    caller = caller_of(request)
    agent, body = named_agent(slug, caller), parse_body(PublishInput, request.body or b"{}")
    review = reviews.request_publish(agent.pk, actor=caller, **dict(body))
    return Response(review_object(review.pk))


@extend_schema(
    operation_id="approve_review", request=ApproveInput, responses=answers(Review, 403, 409)
)
@api_view(["POST"])
def approve(request: Request, review_id: int) -> Response:
    """Make the change take effect. Nobody approves their own request."""
    _require_visible(request, review_id)
    seen = parse_body(ApproveInput, request.body).compared_with
    reviews.approve_request(review_id, actor=caller_of(request), compared_with=seen)
    return Response(review_object(review_id))


@extend_schema(
    operation_id="reject_review", request=RejectInput, responses=answers(Review, 403, 409)
)
@api_view(["POST"])
def reject(request: Request, review_id: int) -> Response:
    """Refuse the change, and say why."""
    _require_visible(request, review_id)
    reason = parse_body(RejectInput, request.body).reason
    reviews.reject_request(review_id, actor=caller_of(request), reason=reason)
    return Response(review_object(review_id))


@extend_schema(operation_id="withdraw_review", request=None, responses=answers(Review, 403, 409))
@api_view(["POST"])
def withdraw(request: Request, review_id: int) -> Response:
    """Take back your own request."""
    _require_visible(request, review_id)
    reviews.withdraw_request(review_id, actor=caller_of(request))
    return Response(review_object(review_id))


def _require_visible(request: Request, review_id: int) -> None:
    caller_of(request).require_role(*ROLES)
    if not ReviewRequest.objects.filter(pk=review_id).exists():
        raise NotFound(_("There is no such review request."))
