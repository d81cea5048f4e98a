"""Second-person review: of a publish, of a rollback, and of marking a write tool as a read."""

from collections.abc import Iterable
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from agents import publishing
from agents.candidates import GrayPlan
from agents.checks import publishing_problems
from agents.models import Agent, AgentVersion, ReviewRequest
from agents.tools.known_writes import has_been_a_write
from config.accounts.caller import Caller
from config.accounts.mail import email_person
from config.accounts.models import User
from config.accounts.roles import INTEGRATORS, PUBLISHERS
from config.accounts.tokens import issuers_of
from config.core import audit, exact_json
from config.core.edits import acting_as
from config.core.errors import Conflict, Forbidden, Invalid, Problems
from config.core.installation import absolute_url
from config.core.versioned import lock_rows
from mcp_servers.effects import may_hold_back_reads
from mcp_servers.models import Effect, Tool, definition_hash

Kind = ReviewRequest.Kind
State = ReviewRequest.State


@transaction.atomic
def publish_or_request(agent_id: int, **options: Any) -> AgentVersion | ReviewRequest:
    """It takes the options of `publish_agent`."""
    try:
        return publishing.publish_agent(agent_id, **options)
    except publishing.ReviewNeeded:
        return request_publish(agent_id, **options)


@transaction.atomic
def roll_back_or_request(
    agent_id: int, number: int, *, actor: Caller, note: str = ""
) -> AgentVersion | ReviewRequest:
    try:
        return publishing.roll_back_agent(agent_id, number, actor=actor)
    except publishing.ReviewNeeded:
        agent = publishing.lock_agent(agent_id)
        version = publishing.numbered_version(agent, number)
        return _open(Kind.ROLLBACK, actor, note, version.content, agent=agent, version=version)


@transaction.atomic
def request_publish(
    agent_id: int,
    *,
    actor: Caller,
    note: str = "",
    reviewed_digest: str | None = None,
    gray: GrayPlan | None = None,
    variant: publishing.Variant | None = None,
) -> ReviewRequest:
    """Freeze the draft as it is now. Later edits are not part of what is reviewed."""
    agent = publishing.lock_agent(agent_id)
    if not (agent.can_be_edited_by(actor) or actor.has_role(PUBLISHERS)):
        raise Forbidden(_("Only the agent's editors and publishers can ask for a review."))
    snapshot = publishing.publishable_draft(agent, reviewed_digest, gray, variant)
    return _open(
        Kind.PUBLISH,
        actor,
        note,
        snapshot.model_dump(),
        agent=agent,
        gray=gray and gray.model_dump(),
    )


@may_hold_back_reads
def _request_mark_as_read(tool: Tool, actor: Caller) -> bool:
    """A tool's first effect needs no review, unless it has already been used as a write."""
    if actor.is_command or not publishing.has_other_people(actor, PUBLISHERS, INTEGRATORS):
        return False
    if not has_been_a_write(tool) and not tool.versions.exists():
        return False
    _open(Kind.MARK_AS_READ, actor, "", tool.accepted_definition, tool=tool)
    return True


def _open(
    kind: str,
    actor: Caller,
    note: str,
    content: object,
    *,
    agent: Agent | None = None,
    tool: Tool | None = None,
    version: AgentVersion | None = None,
    gray: object = None,
) -> ReviewRequest:
    assert actor.id
    for earlier in ReviewRequest.objects.filter(agent=agent, tool=tool, state=State.PENDING):
        is_same_change = not exact_json.differs([earlier.content, earlier.gray], [content, gray])
        if is_same_change and (earlier.kind, earlier.requested_by_id) == (kind, actor.id):
            return earlier
        _close(earlier, State.REPLACED, actor)
    request = ReviewRequest.objects.create(
        kind=kind,
        agent=agent,
        tool=tool,
        content=content,
        gray=gray,
        version=version,
        note=note,
        requested_by_id=actor.id,
    )
    audit.record("review.requested", request, actor=actor.username, details={"note": note})
    _tell(reviewers(kind, actor.id), request)
    return request


def _reviewing_roles(kind: str) -> tuple[str, ...]:
    return (PUBLISHERS, INTEGRATORS) if kind == Kind.MARK_AS_READ else (PUBLISHERS,)


def reviewers(kind: str, requester_id: int | None) -> QuerySet[User]:
    """Whom a request goes to. Administrators can decide any, but are the last resort."""
    not_second = [requester_id, *issuers_of(requester_id)] if requester_id else []
    others = User.objects.approvers().exclude(pk__in=not_second)
    in_role = others.filter(groups__name__in=_reviewing_roles(kind)).distinct()
    return in_role if in_role.exists() else others.filter(is_superuser=True)


def may_review(request: ReviewRequest, person: Caller) -> bool:
    has_right = person.may_approve and person.has_role(*_reviewing_roles(request.kind))
    asker = request.requested_by
    issuers = issuers_of(asker.pk) if asker.is_service_account else []
    return has_right and person.id not in (asker.pk, *issuers)


@transaction.atomic
def approve_request(request_id: int, *, actor: Caller, compared_with: int | None) -> ReviewRequest:
    """`compared_with` is the number of the live version that the reviewer saw, if any."""
    request = _lock_pending(request_id)
    require_reviewer(request, actor)
    if request.agent:
        _make_live(request, request.agent, actor, compared_with)
    elif request.tool:
        _mark_as_read(request, request.tool, actor)
    _close(request, State.APPROVED, actor)
    return request


def _make_live(request: ReviewRequest, agent: Agent, actor: Caller, seen: int | None) -> None:
    if seen != (agent.current_version.number if agent.current_version else None):
        raise Conflict(_("The live version changed after you opened this. Review it again."))
    if request.version:
        return publishing.make_current(agent, request.version, "agent.rolled_back", actor)
    if problems := publishing_problems(request.snapshot, agent.slug):
        raise Problems(problems)
    request.version = publishing.add_version(
        agent, request.snapshot, note=request.note, published_by=actor.username
    )
    gray = GrayPlan.model_validate(request.gray) if request.gray else None
    return publishing.release_version(agent, request.version, gray, actor)


def _mark_as_read(request: ReviewRequest, tool: Tool, actor: Caller) -> None:
    if definition_hash(**request.content) != tool.accepted_hash:
        raise Conflict(_("The server has changed this tool since the request was made."))
    tool.effect = Effect.READ
    with acting_as(actor.username):
        tool.save()


@transaction.atomic
def reject_request(request_id: int, *, actor: Caller, reason: str) -> ReviewRequest:
    request = _lock_pending(request_id)
    require_reviewer(request, actor)
    if not reason.strip():
        raise Invalid(_("Say why you reject it."), field="reason")
    request.reason = reason.strip()
    _close(request, State.REJECTED, actor)
    return request


@transaction.atomic
def withdraw_request(request_id: int, *, actor: Caller) -> ReviewRequest:
    request = _lock_pending(request_id)
    if request.requested_by_id != actor.id:
        raise Forbidden(_("Only the person who asked can withdraw a request."))
    _close(request, State.WITHDRAWN, actor)
    return request


def require_reviewer(request: ReviewRequest, actor: Caller) -> None:
    actor.require_approver()
    if actor.id == request.requested_by_id:
        raise Forbidden(_("A second person must review this: you asked for it."))
    if actor.id in issuers_of(request.requested_by_id):
        raise Forbidden(
            _("A second person must review this: you issued a token of the account that asked.")
        )
    if not may_review(request, actor):
        raise Forbidden(_("This needs the role publishers."))


def _lock_pending(request_id: int) -> ReviewRequest:
    """A request changes only under the lock of its agent or tool."""
    request = ReviewRequest.objects.get(pk=request_id)
    lock_rows(
        Agent.objects.filter(pk=request.agent_id or 0), Tool.objects.filter(pk=request.tool_id or 0)
    )
    request.refresh_from_db()
    if request.state != State.PENDING:
        raise Conflict(_("This request is closed: %s.") % request.get_state_display().lower())
    return request


def _close(request: ReviewRequest, state: str, actor: Caller) -> None:
    request.state, request.decided_by, request.decided_at = state, actor.username, timezone.now()
    request.save()
    details = {"requested_by": request.requested_by.username, "reason": request.reason}
    audit.record(f"review.{state}", request, actor=actor.username, details=details)
    if actor.id != request.requested_by_id:
        _tell([request.requested_by], request)


def _tell(people: Iterable[User], request: ReviewRequest) -> None:
    """Of the state that the request is in now."""
    link = absolute_url(f"/admin/agents/reviewrequest/{request.pk}/change/")
    key, context = f"review/{request.pk}/{request.state}", {"review": request, "link": link}
    for person in people:
        email_person(key, person, "agents/reviews/notice.txt", context)
