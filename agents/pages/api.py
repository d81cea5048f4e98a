"""The page of an agent's draft, read and written whole."""

from django.urls import path
from django.utils.translation import gettext as _
from drf_spectacular.utils import OpenApiParameter, extend_schema
from pydantic import BaseModel, Field
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from agents.api.agents import named_agent
from agents.pages.components import Page
from agents.pages.saving import Design, StarterPrompts, save_page
from config.accounts.api import caller_of
from config.core.api import answers
from config.core.checking import parse_body
from config.core.serializers import PreconditionRequired
from config.core.shapes import Frozen


class DraftPage(BaseModel):
    page: Page
    starter_prompts: list[str]
    etag: str = Field(description="Send it as `If-Match`.")


class DraftPageInput(Frozen):
    page: Page
    starter_prompts: StarterPrompts | None = Field(None, description="Left out, they are kept.")
    etag: str = Field("", description="Ignored, so that what was read can be sent back whole.")


_ETAG = OpenApiParameter("ETag", str, "header", response=[200])
_IF_MATCH = OpenApiParameter(
    "If-Match", str, "header", True, "The ETag of the page as you read it, or `*`."
)


@extend_schema(
    methods=["GET"], operation_id="get_page", parameters=[_ETAG], responses=answers(DraftPage, 403)
)
@extend_schema(
    methods=["PUT"],
    operation_id="replace_page",
    parameters=[_IF_MATCH, _ETAG],
    request=DraftPageInput,
    responses=answers(DraftPage, 403, 412, 428),
)
@api_view(["GET", "PUT"])
def draft_page(request: Request, slug: str) -> Response:
    """The components of the draft's page, and its starter prompts."""
    caller = caller_of(request)
    agent = named_agent(slug, caller)
    if request.method != "PUT":
        return _answer(Design.of(agent))
    agent.require_editor(caller)  # Ahead of any fault of the request.
    if not (etag := request.headers.get("If-Match")):
        raise PreconditionRequired(_("Read it first, and send its ETag as If-Match."))
    sent = parse_body(DraftPageInput, request.body)
    return _answer(save_page(agent.pk, sent.page, sent.starter_prompts, etag=etag, actor=caller))


def _answer(design: Design) -> Response:
    return Response({**design.as_json(), "etag": design.etag}, headers={"ETag": design.etag})


urlpatterns = [path("agents/<slug:slug>/page", draft_page)]
