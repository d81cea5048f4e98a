"""The REST calls for access: what can be asked for, requests, and restricted tools."""

from datetime import datetime
from itertools import islice
from typing import Annotated, Literal

from django.urls import path
from drf_spectacular.utils import extend_schema
from pydantic import AwareDatetime, BaseModel, Field
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from agents.access import requests
from agents.access.offers import MAX_LISTED, Offer, offers_to
from agents.models import AccessRequest, ToolRestriction
from agents.models.access import MAX_REASON_LENGTH
from config.accounts.api import caller_of
from config.accounts.resources import Resource
from config.core.api import PAGE_PARAMETERS, answers, in_query, page_of, paginate
from config.core.checking import parse_body, validate
from config.core.installation import read_live_stamp
from config.core.serializers import RowSerializer
from config.core.shapes import Frozen, NoNul
from mcp_servers.api import ToolByKey

TopicName = Literal["agent", "kind", "tool"]
StateName = Literal["pending", "granted", "declined", "withdrawn", "revoked"]
Words = Annotated[str, Field(max_length=MAX_REASON_LENGTH), NoNul]
CodeList = Annotated[list[str], Field(max_length=requests.MAX_CODES)]


class AccessOffer(BaseModel):
    topic: TopicName
    name: str
    title: str
    description: str
    values: dict[str, str] | None = Field(
        description=f"The first {MAX_LISTED} labels by code, if the kind's owners list them."
    )


class AccessRequestInput(Frozen):
    topic: TopicName
    name: Words = Field(description="An agent's slug, a kind's name or `server.tool`.")
    codes: CodeList = Field([], description="For a kind.")
    reason: Words


class AccessGrantInput(Frozen):
    ends_at: AwareDatetime
    codes: CodeList | None = Field(None, description="Left out: all that were asked for and exist.")
    note: Words = ""


class AccessRefusalInput(Frozen):
    reason: Words


class AccessRequestFilter(BaseModel):
    state: StateName | None = Field(None, description="Only those in this state.")


class AccessRequestOutput(BaseModel):
    id: int
    requester: str
    topic: TopicName
    name: str
    codes: list[str]
    reason: str
    requested_at: datetime
    state: StateName
    is_in_force: bool = Field(description="Granted, and its end has not come.")
    decided_by: str
    decided_at: datetime | None
    answer: str
    granted_codes: list[str]
    ends_at: datetime | None


def _present(row: AccessRequest) -> dict[str, object]:
    named = {
        "requester": row.requester.username,
        "topic": row.topic.value,
        "name": row.subject_name,
    }
    rest = {name: getattr(row, name) for name in AccessRequestOutput.model_fields.keys() - named}
    return AccessRequestOutput.model_validate(named | rest).model_dump(mode="json")


def _present_offer(offer: Offer) -> dict[str, object]:
    values = offer.values and dict(islice(offer.values.labels.items(), MAX_LISTED))
    words = {"name": offer.name, "title": offer.title, "description": offer.description}
    return {"topic": offer.topic.value, **words, "values": values}


@extend_schema(
    "list_access_offers", responses=answers(page_of("AccessOfferPage", AccessOffer), 403)
)
@api_view(["GET"])
def offers(request: Request) -> Response:
    """What the caller may ask for."""
    found = offers_to(caller_of(request), read_live_stamp())
    return Response({"results": list(map(_present_offer, found)), "next": None})


@extend_schema(
    methods=["GET"],
    operation_id="list_access_requests",
    description="The caller's own and those that are theirs to decide, newest first.",
    parameters=[*in_query(AccessRequestFilter), *PAGE_PARAMETERS],
    responses=answers(page_of("AccessRequestPage", AccessRequestOutput), 403),
)
@extend_schema(
    methods=["POST"],
    operation_id="request_access",
    request=AccessRequestInput,
    responses=answers(AccessRequestOutput, 403, 409, 429),
)
@api_view(["GET", "POST"])
def request_list(request: Request) -> Response:
    caller = caller_of(request)
    if request.method == "POST":
        body = parse_body(AccessRequestInput, request.body)
        return Response(_present(requests.request_access(**dict(body), actor=caller)))
    wanted = validate(AccessRequestFilter, request.query_params.dict())
    rows = requests.visible_requests(caller).filter(**wanted.model_dump(exclude_none=True))
    return paginate(request, rows, ordering=["-id"], present=_present)


@extend_schema("get_access_request", responses=answers(AccessRequestOutput, 403))
@api_view(["GET"])
def request_detail(request: Request, request_id: int) -> Response:
    return Response(_present(requests.visible_request(request_id, caller_of(request))))


_DECIDED = answers(AccessRequestOutput, 403, 409)


@extend_schema("grant_access", request=AccessGrantInput, responses=_DECIDED)
@api_view(["POST"])
def grant(request: Request, request_id: int) -> Response:
    body = dict(parse_body(AccessGrantInput, request.body))
    return Response(_present(requests.grant_access(request_id, **body, actor=caller_of(request))))


@extend_schema("decline_access", request=AccessRefusalInput, responses=_DECIDED)
@api_view(["POST"])
def decline(request: Request, request_id: int) -> Response:
    body = dict(parse_body(AccessRefusalInput, request.body))
    return Response(_present(requests.decline_access(request_id, **body, actor=caller_of(request))))


@extend_schema("revoke_access", request=AccessRefusalInput, responses=_DECIDED)
@api_view(["POST"])
def revoke(request: Request, request_id: int) -> Response:
    body = dict(parse_body(AccessRefusalInput, request.body))
    return Response(_present(requests.revoke_access(request_id, **body, actor=caller_of(request))))


@extend_schema("withdraw_access_request", request=None, responses=_DECIDED)
@api_view(["POST"])
def withdraw(request: Request, request_id: int) -> Response:
    """Take back a request that waits, or give up the access that it was granted."""
    return Response(_present(requests.withdraw_request(request_id, actor=caller_of(request))))


class ToolRestrictionSerializer(RowSerializer):
    final_fields = ("tool",)

    tool = ToolByKey()

    class Meta:
        model = ToolRestriction


class ToolRestrictions(Resource):
    """Only these groups and people may call a tool. A change takes effect at once."""

    noun = "tool_restriction"
    serializer_class = ToolRestrictionSerializer
    lookup_field = "id"
    related = ("tool__server",)


_ONE = "access-requests/<int:request_id>"
urlpatterns = [
    path("access-offers", offers),
    path("access-requests", request_list),
    path(_ONE, request_detail),
    path(f"{_ONE}/grant", grant),
    path(f"{_ONE}/decline", decline),
    path(f"{_ONE}/revoke", revoke),
    path(f"{_ONE}/withdraw", withdraw),
    *ToolRestrictions.urls("tool-restrictions", "int"),
]
