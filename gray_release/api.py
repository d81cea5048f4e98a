"""`/agents/{slug}/gray`: an agent's latest release."""

from datetime import datetime
from typing import Annotated, Any, Literal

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
from agents.api.releases import RELEASED, released
from agents.candidates import GrayPlan
from agents.live import live_agent
from agents.models import Agent, PinnedSkill
from agents.reviews import publish_or_request, request_publish
from config.accounts.api import caller_of
from config.accounts.caller import Caller
from config.accounts.models import User
from config.accounts.roles import PUBLISHERS
from config.core.api import answers
from config.core.checking import parse_body
from config.core.errors import Invalid, NotFound
from config.core.installation import read_live_stamp
from config.core.shapes import Frozen, NoNul
from gray_release import releases
from gray_release.assignment import assign, explain
from gray_release.checking import judgement_of
from gray_release.comparison import Comparison, compare, verdict_in_words
from gray_release.models import Release
from gray_release.trials import ServerTrial, SkillTrial
from mcp_servers.models import McpServer
from skills.models import Skill

Name = Annotated[str, Field(max_length=200), NoNul]


class ReleaseChange(GrayPlan):
    """Only what is sent changes."""

    status: Literal["running", "promoted", "rolled_back"] = "running"
    paused: StrictBool = False

    @pydantic.model_validator(mode="before")
    @classmethod
    def _with_the_usual_share(cls, given: object) -> object:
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


class ComparisonObject(pydantic.BaseModel):
    verdict: Literal["worse", "better", "too_early"]
    verdict_in_words: str
    split_mismatch: bool
    figures: Comparison


class TrialInput(Frozen):
    """Either `skill` and `skill_version`, or `server`."""

    skill: Name = Field("", description="The name of a skill that the live version has.")
    skill_version: pydantic.StrictInt = Field(0, ge=0, lt=2**31)
    server: Name = ""
    replaces: Name = Field(
        "", description="The server whose place it takes. Otherwise it is added."
    )
    gray: GrayPlan = GrayPlan()
    note: Annotated[str, Field(max_length=500), NoNul] = ""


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


@extend_schema(
    operation_id="compare_release",
    parameters=[OpenApiParameter("version", int, description="An earlier candidate.")],
    responses=answers(ComparisonObject, 403),
)
@api_view(["GET"])
def comparison(request: Request, slug: str) -> Response:
    """The latest candidate's figures beside the stable version's, with 95% intervals."""
    rows = named_agent(slug, caller_of(request)).releases.all()
    if (number := request.query_params.get("version")) is not None:
        if not (number.isdecimal() and len(number) < 10):
            raise Invalid(_("Give a version's number."), field="version")
        rows = rows.filter(candidate__number=int(number))
    if (release := rows.first()) is None:
        raise NotFound(_("This agent has had no such candidate."))
    judgement = judgement_of(release)
    found = ComparisonObject(
        verdict=judgement.verdict,
        verdict_in_words=verdict_in_words(release, judgement),
        split_mismatch=judgement.is_split_off,
        figures=compare(release),
    )
    return Response(found.model_dump())


@extend_schema(operation_id="start_trial", request=TrialInput, responses=RELEASED)
@api_view(["POST"])
def trial(request: Request, slug: str) -> Response:
    """Publish the live version with one change as a candidate. 202: it waits for a review."""
    caller = caller_of(request)
    agent, body = named_agent(slug, caller), parse_body(TrialInput, request.body)
    variant = _variant(agent, body)
    start = publish_or_request if caller.has_role(PUBLISHERS) else request_publish
    note = body.note or variant.note
    return released(start(agent.pk, actor=caller, note=note, gray=body.gray, variant=variant))


def _variant(agent: Agent, body: TrialInput) -> SkillTrial | ServerTrial:
    if bool(body.skill or body.skill_version) == bool(body.server or body.replaces):
        raise Invalid(_("Name either a skill or a server."), field="body")
    if body.server or body.replaces:
        if (server := McpServer.objects.filter(name=body.server).first()) is None:
            raise Invalid(_("There is no server “%s”.") % body.server, field="server")
        return ServerTrial(server, body.replaces)
    live = Skill.objects.filter(
        pk__in=PinnedSkill.objects.filter(version__in=[agent.current_version_id]).values("skill"),
        name=body.skill,
    ).first()
    if live is None:
        raise Invalid(_("The live version does not have the skill %s.") % body.skill, field="skill")
    if (skill := live.versions().filter(version=body.skill_version).first()) is None:
        raise Invalid(_("The skill has no such version."), field="skill_version")
    return SkillTrial(skill)


urlpatterns = [
    path("agents/<slug:slug>/gray/comparison", comparison),
    path("agents/<slug:slug>/trials", trial),
    path("agents/<slug:slug>/gray", gray),
    path("agents/<slug:slug>/gray/assignment", version_for_user),
]
