"""The REST calls for runs, messages and approvals that answer at once."""

import uuid

from django.db.models import Q, QuerySet
from django.http import HttpResponseBase
from django.utils.translation import gettext as _
from drf_spectacular.utils import OpenApiParameter, extend_schema
from pydantic import BaseModel
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from config.accounts.api import caller_of
from config.accounts.caller import Caller
from config.core.api import PAGE_PARAMETERS, Error, answers, page_of, paginate
from config.core.checking import parse_body, validate
from config.core.errors import Invalid, NotFound
from sessions.approvals.decisions import decide_call
from sessions.approvals.inputs import DecisionInput, OutcomeInput
from sessions.approvals.unknown_outcomes import record_outcome
from sessions.approvals.visibility import visible_approval, visible_approvals
from sessions.approvals.withdrawing import withdraw_call
from sessions.continuing import continue_run
from sessions.deleting import delete_session
from sessions.engine.ending import cancel_run, own_run
from sessions.engine.images import images_of
from sessions.engine.starting import Started
from sessions.exports.downloads import export_download
from sessions.exports.transcript import Transcript
from sessions.files.attaching import files_of
from sessions.models import Block, Session, ToolCall
from sessions.organising import SessionChange, change_session, own_sessions
from sessions.outcomes.feedback import Opinion, give_feedback
from sessions.protocols.presenting import approval_object, run_object, session_object
from sessions.protocols.shapes import Approval, Message, RunObject, SessionObject
from sessions.protocols.streaming import version_headers
from sessions.searching import matching, words_of


class _SessionsWanted(BaseModel):
    q: str = ""
    pinned: bool | None = None


@extend_schema(operation_id="get_run", responses=answers(RunObject))
@api_view(["GET"])
def run_detail(request: Request, run_id: uuid.UUID) -> Response:
    """One of your runs."""
    return _run_response(run_id, caller_of(request))


@extend_schema(operation_id="cancel_run", request=None, responses=answers(RunObject))
@api_view(["POST"])
def run_cancel(request: Request, run_id: uuid.UUID) -> Response:
    """Stop a run and withdraw its unsent calls. A run that has ended stays as it is."""
    cancel_run(run_id, actor=caller_of(request))
    return _run_response(run_id, caller_of(request))


@extend_schema(operation_id="continue_run", request=None, responses=answers(RunObject, 409, 429))
@api_view(["POST"])
def run_continue(request: Request, run_id: uuid.UUID) -> Response:
    """Let a failed run go on from its last block. It answers at once, and sends no write again."""
    continue_run(run_id, actor=caller_of(request))
    return _run_response(run_id, caller_of(request))


@extend_schema(operation_id="give_feedback", request=Opinion, responses=answers(Opinion, 409))
@api_view(["POST"])
def run_feedback(request: Request, run_id: uuid.UUID) -> Response:
    """A thumb for one of your runs that has ended, or a rating of its conversation."""
    caller = caller_of(request)
    run = own_run(run_id, caller)
    opinion = give_feedback(run.pk, parse_body(Opinion, request.body), actor=caller)
    return Response(opinion.model_dump(), headers=version_headers(Started.of(run)))


def _run_response(run_id: uuid.UUID, caller: Caller) -> Response:
    run = own_run(run_id, caller)
    return Response(run_object(run, caller).model_dump(), headers=version_headers(Started.of(run)))


@extend_schema(
    operation_id="list_messages",
    parameters=PAGE_PARAMETERS,
    responses=answers(page_of("MessagePage", Message)),
)
@api_view(["GET"])
def session_messages(request: Request, slug: str, key: str) -> Response:
    """What you and the agent said in a session, oldest first."""
    blocks = _own_session(slug, key, caller_of(request)).blocks.filter(
        Q(kind=Block.Kind.USER) | (Q(kind=Block.Kind.ASSISTANT) & ~Q(text="")),
        run__replaced_by=None,
    )
    return paginate(request, blocks, ordering=["id"], present=_message)


@extend_schema(
    operation_id="list_sessions",
    parameters=[
        *PAGE_PARAMETERS,
        OpenApiParameter("q", str, description="Words that are all in its title or one message."),
        OpenApiParameter("pinned", bool),
    ],
    responses=answers(page_of("SessionPage", SessionObject)),
)
@api_view(["GET"])
def session_list(request: Request, slug: str) -> Response:
    """Your sessions with an agent, the latest used first."""
    wanted = validate(_SessionsWanted, request.query_params.dict())
    sessions = matching(_sessions_with(slug, caller_of(request)), words_of(wanted.q, field="q"))
    return paginate(
        request,
        sessions if wanted.pinned is None else sessions.filter(is_pinned=wanted.pinned),
        ordering=["-updated_at", "id"],
        present=lambda session: session_object(session).model_dump(),
    )


@extend_schema(methods=["GET"], operation_id="get_session", responses=answers(SessionObject))
@extend_schema(
    methods=["PATCH"],
    operation_id="change_session",
    request=SessionChange,
    responses=answers(SessionObject),
)
@extend_schema(
    methods=["DELETE"],
    operation_id="delete_session",
    responses={204: None, 401: Error, 404: Error, 409: Error},
)
@api_view(["GET", "PATCH", "DELETE"])
def session_detail(request: Request, slug: str, key: str) -> Response:
    """Read, rename or pin a session, or delete it with its messages, files and memories.

    What is on the record stays.
    """
    caller = caller_of(request)
    session = _own_session(slug, key, caller)
    if request.method == "DELETE":
        delete_session(session.pk, actor=caller)
        return Response(status=204)
    if request.method == "PATCH":
        change_session(session.pk, parse_body(SessionChange, request.body), actor=caller)
        session.refresh_from_db()
    return Response(session_object(session).model_dump())


@extend_schema(operation_id="export_session", responses=answers(Transcript))
@api_view(["GET"])
def session_as_json(request: Request, slug: str, key: str) -> HttpResponseBase:
    """A whole session, with its calls, approvals and citations."""
    caller = caller_of(request)
    return export_download(request, _own_session(slug, key, caller), "json", caller)


@extend_schema(
    operation_id="export_session_as_markdown",
    responses={(200, "text/markdown"): str, 401: Error, 404: Error},
)
@api_view(["GET"])
def session_as_markdown(request: Request, slug: str, key: str) -> HttpResponseBase:
    """The same, for people to read."""
    caller = caller_of(request)
    return export_download(request, _own_session(slug, key, caller), "md", caller)


def _sessions_with(slug: str, caller: Caller) -> QuerySet[Session]:
    return own_sessions(caller).filter(agent__slug=slug).select_related("agent")


def _own_session(slug: str, key: str, caller: Caller) -> Session:
    session = None if "\0" in key else _sessions_with(slug, caller).filter(key=key).first()
    if session is None:
        raise NotFound(_("You have no such session with this agent."))
    return session


def _message(block: Block) -> object:
    return {
        "id": block.message_id,
        "role": block.kind,
        "content": block.text,
        "images": len(images_of(block.data)),
        "files": [note["id"] for note in files_of(block.data)],
        "run": block.run_id,
    }


@extend_schema(
    operation_id="list_approvals",
    parameters=[*PAGE_PARAMETERS, OpenApiParameter("status", str, enum=ToolCall.State.values)],
    responses=answers(page_of("ApprovalPage", Approval)),
)
@api_view(["GET"])
def approval_list(request: Request) -> Response:
    """Your own requests and those put to your groups, newest first."""
    caller = caller_of(request)
    calls = _with_people(visible_approvals(caller, all_of_them=True))
    if status := request.query_params.get("status"):
        if status not in ToolCall.State.values:
            raise Invalid(_("Use one of: %s.") % ", ".join(ToolCall.State.values), field="status")
        calls = calls.filter(state=status)
    return paginate(
        request,
        calls,
        ordering=["-asked_at", "id"],
        present=lambda call: approval_object(call, caller).model_dump(),
    )


@extend_schema(operation_id="get_approval", responses=answers(Approval))
@api_view(["GET"])
def approval_detail(request: Request, call_id: uuid.UUID) -> Response:
    """One approval, for its requester and its approvers."""
    return _approval_response(call_id, caller_of(request))


@extend_schema(operation_id="decide", request=DecisionInput, responses=answers(Approval, 403, 409))
@api_view(["POST"])
def approval_decision(request: Request, call_id: uuid.UUID) -> Response:
    """Approve or reject. It answers at once, and the run goes on by itself."""
    body, caller = parse_body(DecisionInput, request.body), caller_of(request)
    approve = body.decision == "approve"
    decide_call(
        call_id, approve=approve, reason=body.reason or "", actor=caller, facts_seen=body.facts_seen
    )
    return _approval_response(call_id, caller)


@extend_schema(
    operation_id="record_outcome",
    request=OutcomeInput,
    responses=answers(Approval, 403, 409),
)
@api_view(["POST"])
def approval_outcome(request: Request, call_id: uuid.UUID) -> Response:
    """Record whether a write whose outcome is unknown took place."""
    body, caller = parse_body(OutcomeInput, request.body), caller_of(request)
    record_outcome(call_id, happened=body.happened, note=body.note, actor=caller)
    return _approval_response(call_id, caller)


@extend_schema(operation_id="withdraw", request=None, responses=answers(Approval, 403, 409))
@api_view(["POST"])
def approval_withdraw(request: Request, call_id: uuid.UUID) -> Response:
    """Take back your own request before it is sent."""
    withdraw_call(call_id, actor=caller_of(request))
    return _approval_response(call_id, caller_of(request))


def _with_people(calls: QuerySet[ToolCall]) -> QuerySet[ToolCall]:
    return calls.select_related("requester", "run").prefetch_related("signatures__user")


def _approval_response(call_id: uuid.UUID, caller: Caller) -> Response:
    call = visible_approval(call_id, caller)
    return Response(approval_object(call, caller).model_dump())
