"""The REST calls that test a model and redirect its traffic."""

from dataclasses import asdict
from datetime import datetime
from typing import Annotated

from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, Field
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from agents.llm.probe import Finding, probe_model
from agents.llm.routes import MAX_REASON_LENGTH, end_redirect, redirect_model
from agents.models import LanguageModel, ModelRedirect
from config.accounts.api import caller_of
from config.accounts.roles import ROLES
from config.core.api import answers
from config.core.checking import parse_body
from config.core.errors import Invalid, NotFound
from config.core.shapes import Frozen, NoNul


class RedirectInput(Frozen):
    to: Annotated[str, Field(max_length=50), NoNul]
    reason: Annotated[str, Field(max_length=MAX_REASON_LENGTH), NoNul]


class RedirectState(BaseModel):
    to: str | None = Field(None, description="Null while the model gets its own traffic.")
    reason: str | None = None
    set_by: str | None = None
    set_at: datetime | None = None


class ModelTest(BaseModel):
    passed: bool
    findings: list[Finding]


def _named_model(request: Request, name: str) -> LanguageModel:
    caller_of(request).require_role(*ROLES)
    if (row := LanguageModel.objects.filter(name=name).first()) is None:
        raise NotFound(_("There is no model “%s”.") % name)
    return row


@extend_schema(operation_id="test_model", request=None, responses=answers(ModelTest, 403))
@api_view(["POST"])
def try_model(request: Request, name: str) -> Response:
    """Check streaming and tool calling. For integrators."""
    findings = probe_model(_named_model(request, name), actor=caller_of(request))
    passed = all(finding.passed for finding in findings)
    return Response({"passed": passed, "findings": list(map(asdict, findings))})


_STATE = answers(RedirectState, 403)


@extend_schema(methods=["GET"], operation_id="get_redirect", responses=_STATE)
@extend_schema(
    methods=["POST"], operation_id="redirect_model", request=RedirectInput, responses=_STATE
)
@extend_schema(methods=["DELETE"], operation_id="end_redirect", responses=_STATE)
@api_view(["GET", "POST", "DELETE"])
def model_redirect(request: Request, name: str) -> Response:
    """Where the model's traffic goes. Publishers and integrators can change it."""
    row, caller = _named_model(request, name), caller_of(request)
    if request.method == "POST":
        body = parse_body(RedirectInput, request.body)
        if (target := LanguageModel.objects.filter(name=body.to).first()) is None:
            raise Invalid(_("There is no model “%s”.") % body.to, field="to")
        redirect_model(row, target, reason=body.reason, actor=caller)
    elif request.method == "DELETE":
        end_redirect(row, actor=caller)
    state = RedirectState()
    if now := ModelRedirect.objects.filter(model=row).first():
        state = RedirectState(
            to=now.target.name, reason=now.reason, set_by=now.set_by, set_at=now.set_at
        )
    return Response(state.model_dump(mode="json"))
