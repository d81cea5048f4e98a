"""The REST calls for alerts."""

from datetime import datetime
from typing import Literal

from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from drf_spectacular.utils import OpenApiParameter, extend_schema
from pydantic import BaseModel, Field
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from agents.alerts import close_by_hand, link_to
from agents.models import Alert
from config.accounts.api import caller_of
from config.accounts.roles import ROLES
from config.core.api import PAGE_PARAMETERS, answers, page_of, paginate
from config.core.checking import parse_body
from config.core.errors import Invalid
from config.core.shapes import Frozen

STATES = ("open", "closed")


class ClosingInput(Frozen):
    note: str = ""


class AlertOutput(BaseModel):
    id: int
    kind: str
    state: Literal["open", "closed"]
    agent: str | None
    title: str
    evidence: list[str]
    url: str
    raised_at: datetime
    seen_at: datetime = Field(description="When its cause was last seen.")
    closed_at: datetime | None
    closed_by: str = Field(description="Empty unless a person closed it.")
    note: str


def _present(alert: Alert) -> dict[str, object]:
    derived = {
        "state": "closed" if alert.closed_at else "open",
        "agent": alert.agent and alert.agent.slug,
        "url": link_to(alert),
    }
    return AlertOutput.model_validate({**vars(alert), **derived}).model_dump(mode="json")


@extend_schema(
    operation_id="list_alerts",
    parameters=[OpenApiParameter("state", str, enum=STATES), *PAGE_PARAMETERS],
    responses=answers(page_of("AlertPage", AlertOutput), 403),
)
@api_view(["GET"])
def alert_list(request: Request) -> Response:
    """Newest first."""
    caller_of(request).require_role(*ROLES)
    alerts = Alert.objects.select_related("agent")
    if state := request.query_params.get("state"):
        if state not in STATES:
            raise Invalid(_("It is `open` or `closed`."), field="state")
        alerts = alerts.filter(closed_at__isnull=state == "open")
    return paginate(request, alerts, ordering=["-id"], present=_present)


@extend_schema(
    operation_id="close_alert", request=ClosingInput, responses=answers(AlertOutput, 403)
)
@api_view(["POST"])
def close(request: Request, alert_id: int) -> Response:
    """Close an alert. If it is closed already, nothing changes."""
    caller = caller_of(request)
    caller.require_role(*ROLES)
    alert = get_object_or_404(Alert, pk=alert_id)
    close_by_hand(alert, note=parse_body(ClosingInput, request.body or b"{}").note, actor=caller)
    return Response(_present(alert))
