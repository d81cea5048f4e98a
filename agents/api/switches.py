"""The REST calls for stop switches."""

from datetime import datetime
from typing import Annotated

from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, Field
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from agents.models import StopSwitch
from agents.switches import lift_stop_switch, set_stop_switch
from config.accounts.api import caller_of
from config.accounts.roles import ROLES
from config.core.api import PAGE_PARAMETERS, answers, page_of, paginate
from config.core.checking import parse_body
from config.core.errors import NotFound
from config.core.shapes import Frozen, NoNul


class StopSwitchInput(Frozen):
    scope: StopSwitch.Scope
    target: Annotated[str, Field(max_length=300), NoNul] = Field(
        "", description="An agent's slug, a server's name or `server.tool`. None for `all_writes`."
    )
    reason: Annotated[str, Field(max_length=300), NoNul]


class StopSwitchOutput(BaseModel):
    id: int
    scope: StopSwitch.Scope
    target: str
    reason: str
    set_by: str
    set_at: datetime


def _present(switch: StopSwitch) -> dict[str, object]:
    return StopSwitchOutput.model_validate(switch, from_attributes=True).model_dump(mode="json")


@extend_schema(
    methods=["GET"],
    operation_id="list_stop_switches",
    description="The switches that are on.",
    parameters=PAGE_PARAMETERS,
    responses=answers(page_of("StopSwitchPage", StopSwitchOutput), 403),
)
@extend_schema(
    methods=["POST"],
    operation_id="set_stop_switch",
    description="Stop something from its next call on. If it is stopped already, nothing changes.",
    request=StopSwitchInput,
    responses=answers(StopSwitchOutput, 403),
)
@api_view(["GET", "POST"])
def stop_switches(request: Request) -> Response:
    caller = caller_of(request)
    caller.require_role(*ROLES)
    if request.method == "GET":
        return paginate(request, StopSwitch.objects.all(), ordering=["id"], present=_present)
    body = parse_body(StopSwitchInput, request.body)
    switch = set_stop_switch(body.scope, body.target, reason=body.reason, actor=caller)
    return Response(_present(switch))


@extend_schema(
    operation_id="lift_stop_switch", request=None, responses=answers(StopSwitchOutput, 403)
)
@api_view(["POST"])
def lift(request: Request, switch_id: int) -> Response:
    """Lift a switch. The answer is the switch as it was."""
    caller = caller_of(request)
    caller.require_role(*ROLES)
    switch = StopSwitch.objects.filter(pk=switch_id).first()
    if switch is None:
        raise NotFound(_("No stop switch with this id is on."))
    lift_stop_switch(switch, actor=caller)
    return Response(_present(switch))
