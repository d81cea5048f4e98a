"""`/agents/{slug}/gray`: an agent's latest release."""

from datetime import datetime
from typing import Any, Literal

import pydantic
from django.db import transaction
from django.urls import path
from django.utils.translation import gettext as _
from drf_spectacular.utils import OpenApiParameter, extend_schema
from pydantic import Field, StrictBool
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from agents.api.agents import named_agent
from agents.candidates import GrayPlan
from agents.live import live_agent
from config.accounts.api import caller_of
from config.accounts.caller import Caller
from config.accounts.models import User
from config.core.api import answers
from config.core.errors import NotFound, parse_body
from config.core.installation import read_live_stamp
from gray_release import releases
from gray_release.assignment import assign, explain
from gray_release.checking import judgement_of
from gray_release.models import Release


class ReleaseChange(GrayPlan):
    """Only what is sent changes."""

    status: Literal["running", "promoted", "rolled_back"] = "running"
    paused: StrictBool = False

    @pydantic.model_validator(mode="before")
    @classmethod
    def _starts_with_those_named(cls, given: object) -> object:
        return given


class ReleaseObject(GrayPlan):
    status: Release.Status
    version: int = Field(description="The candidate.")
    stable_version: int
    paused: bool
    verdict: Literal["worse", "better", "too_early"]
    split_mismatch: bool
    reasons: list[str] = Field(description="Why it ended, or what its next step waits for.")
    started_at: datetime
    ended_at: datetime | None
    ended_by: str | None


class VersionForUser(pydantic.BaseModel):
    version: int
    gray_hit: bool
    reason: str


@extend_schema(operation_id="get_release", methods=["GET"], responses=answers(ReleaseObject, 403))
@extend_schema(
    operation_id="change_release",
    methods=["PATCH"],
    request=ReleaseChange,
    responses=answers(ReleaseObject, 403, 409),
)
@api_view(["GET", "PATCH"])
def gray(request: Request, slug: str) -> Response:
    """The latest release. Set `status` to promote it or roll it back."""
    caller = caller_of(request)
    release = named_agent(slug, caller).releases.first()
    if release is None:
        raise NotFound(_("This agent has never had a candidate."))
    if request.method == "PATCH":
        _change(release, parse_body(ReleaseChange, request.body), caller)
        release.refresh_from_db()
    return Response(_release_object(release))


@transaction.atomic
def _change(release: Release, body: ReleaseChange, caller: Caller) -> None:
    changes = body.model_dump(exclude_unset=True)
    status, is_paused = changes.pop("status", None), changes.pop("paused", None)
    if changes or (is_paused is None and status in (None, "running")):
        releases.change_plan(release.pk, changes, actor=caller)
    if is_paused is not None:
        releases.set_paused(release.pk, is_paused, actor=caller)
    if status not in (None, "running", release.status):
        end = releases.promote if status == "promoted" else releases.abort
        end(release.pk, actor=caller)


def _release_object(release: Release) -> dict[str, Any]:
    judgement = judgement_of(release)
    return {
        **release.plan.model_dump(),
        "status": release.status,
        "version": release.candidate.number,
        "stable_version": release.stable.number,
        "paused": release.is_paused,
        "verdict": judgement.verdict,
        "split_mismatch": judgement.is_split_off,
        "reasons": release.evidence if release.ended_at else judgement.reasons,
        "started_at": release.started_at,
        "ended_at": release.ended_at,
        "ended_by": release.ended_by or None,
    }


@extend_schema(
    operation_id="get_version_for_user",
    parameters=[OpenApiParameter("user", str, required=True)],
    responses=answers(VersionForUser, 403),
)
@api_view(["GET"])
def version_for_user(request: Request, slug: str) -> Response:
    """Which version a person gets, and why."""
    named_agent(slug, caller_of(request))
    stamp, name = read_live_stamp(), request.query_params.get("user", "")
    agent = live_agent(stamp, slug)
    user = None if "\0" in name else User.objects.filter(username=name).first()
    if user is None or agent is None:
        raise NotFound(_("There is no such person."), field="user")
    assignment = assign(agent, person := Caller.of(user), stamp)
    version, reason = assignment.agent.version_number, explain(assignment, person)
    return Response({"version": version, "gray_hit": assignment.is_candidate, "reason": reason})


urlpatterns = [
    path("agents/<slug:slug>/gray", gray),
    path("agents/<slug:slug>/gray/assignment", version_for_user),
]
