"""The REST calls for publishing and rolling back agents."""

from typing import Annotated

from django.urls import path
from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, Field
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from agents.models import Agent
from agents.publishing import publish_agent, roll_back_agent
from config.accounts.api import caller_of
from config.accounts.caller import Caller
from config.accounts.roles import PUBLISHERS
from config.core.api import answers
from config.core.errors import NotFound, parse_body
from config.core.shapes import Frozen, NoNul


class PublishInput(Frozen):
    note: Annotated[str, Field(max_length=500), NoNul] = ""


class RollbackInput(Frozen):
    version: int = Field(ge=1, lt=2**31, strict=True)


class LiveVersion(BaseModel):
    version: int


@extend_schema(operation_id="publish", request=PublishInput, responses=answers(LiveVersion, 403))
@api_view(["POST"])
def publish(request: Request, slug: str) -> Response:
    """Make the draft live as a new version."""
    caller = caller_of(request)
    agent_id = _agent_id(slug, caller)
    body = parse_body(PublishInput, request.body or b"{}")
    return Response({"version": publish_agent(agent_id, actor=caller, note=body.note).number})


@extend_schema(operation_id="roll_back", request=RollbackInput, responses=answers(LiveVersion, 403))
@api_view(["POST"])
def rollback(request: Request, slug: str) -> Response:
    """Make another published version live again."""
    caller = caller_of(request)
    agent_id = _agent_id(slug, caller)
    body = parse_body(RollbackInput, request.body)
    return Response({"version": roll_back_agent(agent_id, body.version, actor=caller).number})


def _agent_id(slug: str, caller: Caller) -> int:
    caller.require_role(PUBLISHERS)
    agent_id = Agent.objects.filter(slug=slug).values_list("pk", flat=True).first()
    if agent_id is None:
        raise NotFound(_("There is no agent “%s”.") % slug)
    return agent_id


urlpatterns = [
    path("agents/<slug:slug>/publish", publish),
    path("agents/<slug:slug>/rollback", rollback),
]
