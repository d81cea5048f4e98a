import uuid
from typing import Any

import pydantic
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.loader import render_to_string
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from agents.access.offers import agents_offered
from agents.access.requests import lately_answered, own_requests, waiting_for
from agents.live import usable_agent
from config.accounts.caller import Caller, present_caller
from config.accounts.sign_in import SignedInRequest, signed_in
from config.core.checking import validate
from sessions.chat.conversations import (
    ChatAgent,
    agent_if_open,
    agents_open_to,
    own_conversation,
)
from sessions.chat.file_views import attach_control
from sessions.chat.listing import conversation_list
from sessions.chat.turns import turns_of
from sessions.engine.ending import cancel_run, own_run
from sessions.engine.runner import require_room
from sessions.engine.starting import (
    Caption,
    Key,
    MessageText,
    NewMessage,
    Started,
    refuse_long_message,
    start_run,
)
from sessions.files.attaching import Attachment
from sessions.models import MemoryProfile, Run, Session
from sessions.protocols.streaming import version_headers
from sessions.titles import queue_title

TURNS_PER_PAGE = 25


class _Message(pydantic.BaseModel):
    text: MessageText
    message_id: Key
    files: tuple[uuid.UUID, ...] = ()


class _MessageWithFiles(_Message):
    text: Caption


class _RunToStop(pydantic.BaseModel):
    run: uuid.UUID


@signed_in
@require_safe
def home(request: SignedInRequest) -> HttpResponse:
    caller, stamp = present_caller(request.user.pk)
    agents = agents_open_to(caller, stamp)
    with_entries = MemoryProfile.objects.filter(user=caller.id, entries__isnull=False)
    # Also those of agents that have since lost their memory, or are closed to this person.
    remembering = with_entries.values_list("agent__slug", flat=True).distinct()
    names = {agent.slug: agent.name for agent in agents}
    memories = [(slug, names.get(slug, slug)) for slug in sorted(remembering)]
    context = {"agents": agents, "memories": memories, **conversation_list(caller)}
    return render(request, "chat/home.html", context | _access(caller, stamp))


def _access(caller: Caller, stamp: uuid.UUID) -> dict[str, Any]:
    asked_for = own_requests(caller).filter(state="pending").values_list("agent", flat=True)
    return {
        "offers": [offer for offer in agents_offered(caller, stamp) if not offer.is_held],
        "asked_for": asked_for,
        "answered": lately_answered(caller),
        "to_decide": waiting_for(caller).count(),
    }


@signed_in
@require_safe
def new_conversation(request: SignedInRequest, slug: str) -> HttpResponse:
    caller, stamp = present_caller(request.user.pk)
    if any(offer.name == slug and not offer.is_held for offer in agents_offered(caller, stamp)):
        return redirect("access-ask", "agent", slug)
    agent = ChatAgent.of(usable_agent(stamp, slug, caller), caller, stamp)
    context = {
        "agent": agent,
        "send_url": reverse("chat-send", args=[slug]),
        **attach_control(slug),
    }
    return render(request, "chat/conversation.html", context | conversation_list(caller))


@signed_in
@require_safe
def conversation(request: SignedInRequest, slug: str, session_id: uuid.UUID) -> HttpResponse:
    """People can still read their conversations with an agent that is no longer open to them."""
    caller, stamp = present_caller(request.user.pk)
    session = own_conversation(slug, session_id, caller)
    context = {
        "agent": agent_if_open(slug, caller, stamp),
        "send_url": reverse("chat-send", args=[slug, session_id]),
        **attach_control(slug),
        **_turn_list(session, caller),
        **conversation_list(caller),
    }
    return render(request, "chat/conversation.html", context)


@signed_in
@require_safe
def earlier_turns(
    request: SignedInRequest, slug: str, session_id: uuid.UUID, run_id: uuid.UUID
) -> HttpResponse:
    caller = Caller.of(request.user)
    session = own_conversation(slug, session_id, caller)
    before = get_object_or_404(session.runs, pk=run_id)
    return render(request, "chat/turns.html", _turn_list(session, caller, before))


@signed_in
@require_POST
def send(request: SignedInRequest, slug: str, session_id: uuid.UUID | None = None) -> HttpResponse:
    refuse_long_message(request.POST.get("text", ""))
    files = request.POST.getlist("files")
    given = validate(
        _MessageWithFiles if files else _Message, {**request.POST.dict(), "files": files}
    )
    return start_turn(
        request, slug, session_id, text=given.text, message_id=given.message_id, files=given.files
    )


def start_turn(
    request: SignedInRequest,
    slug: str,
    session_id: uuid.UUID | None,
    *,
    text: str,
    message_id: str,
    files: tuple[Attachment, ...] = (),
    from_page: dict[str, Any] | None = None,
) -> HttpResponse:
    """Answers with the turn or, for a new conversation, with the way to its page."""
    require_room()
    caller, stamp = present_caller(request.user.pk)
    # A new conversation is keyed by its first message, so sending that twice starts only one.
    key = own_conversation(slug, session_id, caller).key if session_id else message_id
    message = NewMessage(text, key, message_id, files=files, from_page=from_page)
    run = own_run(start_run(slug, message, caller=caller, stamp=stamp).run_id, caller)
    headers = version_headers(Started.of(run))
    if session_id is None:
        queue_title(run.pk)
        return HttpResponse(headers={"HX-Redirect": run.conversation_path, **headers})
    html = render_to_string("chat/turns.html", {"turns": turns_of([run], caller)}, request)
    return HttpResponse(html, headers=headers)


@signed_in
@require_POST
def stop(request: SignedInRequest) -> HttpResponse:
    caller, run_id = Caller.of(request.user), validate(_RunToStop, request.POST.dict()).run
    cancel_run(run_id, actor=caller)
    return HttpResponse(status=204, headers=version_headers(Started.of(own_run(run_id, caller))))


def _turn_list(session: Session, caller: Caller, before: Run | None = None) -> dict[str, Any]:
    runs = session.runs.filter(parent=None, replaced_by=None).order_by("-started_at")
    if before:
        runs = runs.filter(started_at__lt=before.started_at)
    latest = list(runs[: TURNS_PER_PAGE + 1])
    return {
        "session": session,
        "turns": turns_of(latest[:TURNS_PER_PAGE][::-1], caller),
        "has_earlier": len(latest) > TURNS_PER_PAGE,
    }
