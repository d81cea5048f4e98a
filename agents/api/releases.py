"""Publishing, rolling back, and the versions that these move between."""

from datetime import datetime
from typing import Any

from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, Field
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from agents.api.agents import named_agent
from agents.api.reviews import Note, PublishInput, Review, VersionNumber, review_object
from agents.checks import publishing_problems
from agents.drafts import snapshot_draft
from agents.loosening import loosenings
from agents.models import Agent, AgentVersion, ReviewRequest
from agents.restoring import restore_version
from agents.reviews import publish_or_request, roll_back_or_request
from agents.snapshot import Snapshot
from config.accounts.api import caller_of
from config.accounts.roles import PUBLISHERS
from config.core.api import PAGE_PARAMETERS, answers, page_of, paginate
from config.core.checking import parse_body
from config.core.errors import NotFound
from config.core.shapes import Frozen


class RollbackInput(Frozen):
    version: VersionNumber
    note: Note = Field("", description="For the reviewer, if one is needed.")


class RestoreInput(Frozen):
    draft_digest: str | None = Field(
        None, description="Of the draft that you agree to lose. If it has changed: 409."
    )


class LiveVersion(BaseModel):
    version: int


class Draft(BaseModel):
    content: Snapshot
    digest: str
    problems: list[str] = Field(description="What keeps it from being published.")
    loosenings: list[str] = Field(description="How it lets more through than the live version.")


class VersionSummary(BaseModel):
    version: int
    live: bool
    digest: str
    note: str
    published_by: str
    published_at: datetime


class Version(VersionSummary):
    content: Snapshot


RELEASED = answers(LiveVersion, 403, 409) | {202: Review}


@extend_schema(operation_id="get_draft", responses=answers(Draft, 403))
@api_view(["GET"])
def draft(request: Request, slug: str) -> Response:
    """What publishing would make live."""
    return Response(_draft(named_agent(slug, caller_of(request))))


def _draft(agent: Agent) -> dict[str, Any]:
    snapshot = snapshot_draft(agent)
    live = agent.current_version.snapshot if agent.current_version else None
    return {
        "content": snapshot.model_dump(),
        "digest": snapshot.digest,
        "problems": publishing_problems(snapshot, agent.slug),
        "loosenings": loosenings(live, snapshot, agent),
    }


@extend_schema(operation_id="publish", request=PublishInput, responses=RELEASED)
@api_view(["POST"])
def publish(request: Request, slug: str) -> Response:
    """Make the draft live as a new version. 202 means that it waits for a second person."""
    caller = caller_of(request)
    caller.require_role(PUBLISHERS)
    agent, body = named_agent(slug, caller), parse_body(PublishInput, request.body or b"{}")
    return released(publish_or_request(agent.pk, actor=caller, **dict(body)))


@extend_schema(operation_id="roll_back", request=RollbackInput, responses=RELEASED)
@api_view(["POST"])
def rollback(request: Request, slug: str) -> Response:
    """Make another published version live again. 202 means that it waits for a second person."""
    caller = caller_of(request)
    caller.require_role(PUBLISHERS)
    agent, body = named_agent(slug, caller), parse_body(RollbackInput, request.body)
    return released(roll_back_or_request(agent.pk, body.version, actor=caller, note=body.note))


def released(outcome: AgentVersion | ReviewRequest) -> Response:
    if isinstance(outcome, ReviewRequest):
        return Response(review_object(outcome.pk), 202)
    return Response({"version": outcome.number})


@extend_schema(
    operation_id="list_versions",
    parameters=PAGE_PARAMETERS,
    responses=answers(page_of("VersionPage", VersionSummary), 403),
)
@api_view(["GET"])
def version_list(request: Request, slug: str) -> Response:
    """Newest first."""
    versions = named_agent(slug, caller_of(request)).versions.defer("content")
    return paginate(request, versions, ordering=["-number"], present=_summary)


@extend_schema(operation_id="get_version", responses=answers(Version, 403))
@api_view(["GET"])
def version_detail(request: Request, slug: str, number: int) -> Response:
    """A version, with everything that publishing fixed."""
    version = _version(request, slug, number)
    return Response(_summary(version) | {"content": version.snapshot.model_dump()})


@extend_schema(
    operation_id="restore_version", request=RestoreInput, responses=answers(Draft, 403, 409)
)
@api_view(["POST"])
def restore(request: Request, slug: str, number: int) -> Response:
    """Make the draft equal to this version. What is live stays as it is."""
    agent_id = _version(request, slug, number).agent_id
    seen = parse_body(RestoreInput, request.body or b"{}").draft_digest
    agent = restore_version(agent_id, number, actor=caller_of(request), draft_digest=seen)
    return Response(_draft(agent))


def _version(request: Request, slug: str, number: int) -> AgentVersion:
    version = named_agent(slug, caller_of(request)).versions.filter(number=number).first()
    if version is None:
        raise NotFound(_("This agent has no version %d.") % number)
    return version


def _summary(version: AgentVersion) -> dict[str, Any]:
    return {
        "version": version.number,
        "live": version.pk == version.agent.current_version_id,
        "digest": version.digest,
        "note": version.note,
        "published_by": version.published_by,
        "published_at": version.published_at,
    }
