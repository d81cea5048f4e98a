"""What an embedded sign-in reaches: one person's chat with one agent. All else is closed."""

import uuid
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from typing import Any

from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.urls import ResolverMatch

from agents.models import EmbeddedVisit
from sessions.engine.knowledge import SEARCH
from sessions.models import Block, Run, Session, ToolCall, UserFile

AREAS = ("chat/", "pages/", "approvals/")

WITHOUT_SUBJECT = {"chat-more", "chat-upload", "chat-stop"}
"""Routes whose address names nothing. Their lists are confined, and their ids checked below."""


def is_within_reach(visit: EmbeddedVisit, match: ResolverMatch, request: HttpRequest) -> bool:
    if not match.route.startswith(AREAS):
        return False
    checks = [_holds(visit, name, value) for name, value in match.kwargs.items()]
    if False in checks or not (True in checks or match.url_name in WITHOUT_SUBJECT):
        return False
    sent = (
        value for part in (request.GET, request.POST) for _, each in part.lists() for value in each
    )
    return not _names_another_chat(visit, _ids_among(sent))


def runs_of(visit: EmbeddedVisit) -> QuerySet[Run]:
    """A sub-agent's run belongs to the conversation that it serves."""
    agent = visit.embedding.agent_id
    here = Q(root=None, session__agent=agent) | Q(root__session__agent=agent)
    return Run.objects.filter(here, user=visit.user_id, rehearsal=False)


def _sessions_of(visit: EmbeddedVisit) -> QuerySet[Session]:
    return Session.objects.filter(user=visit.user_id, agent=visit.embedding.agent_id, parent=None)


def _files_of(visit: EmbeddedVisit) -> QuerySet[UserFile]:
    here_or_unsent = Q(sessions__in=_sessions_of(visit)) | Q(sessions=None)
    return UserFile.objects.filter(here_or_unsent, owner=visit.user_id)


def _holds(visit: EmbeddedVisit, name: str, value: Any) -> bool | None:
    """Whether this part of an address is the visit's. None if it does not tell."""
    match name:
        case "slug":
            return bool(value == visit.embedding.agent.slug)
        case "session_id":
            return _sessions_of(visit).filter(pk=value).exists()
        case "run_id":
            return runs_of(visit).filter(pk=value).exists()
        case "call_id":
            return runs_of(visit).filter(calls=value).exists()
        case "turn":
            return runs_of(visit).filter(calls__turn=value).exists()
        case "file_id":
            return _files_of(visit).filter(pk=value).exists()
        case "revision_id":
            return _was_given(visit, f"/chat/passages/{value}/")
    return None


def _was_given(visit: EmbeddedVisit, address: str) -> bool:
    """A document is in reach once a search in this chat has found it."""
    runs = runs_of(visit)
    blocks = Block.objects.filter(run__in=runs, kind=Block.Kind.PASSAGES)
    calls = ToolCall.objects.filter(run__in=runs, tool=SEARCH)
    searches = chain(
        blocks.order_by("-pk").values_list("data", flat=True).iterator(),
        calls.values_list("output", flat=True).iterator(),
    )
    return any(s["url"].startswith(address) for each in searches if each for s in each["sources"])


def _ids_among(values: Iterable[str]) -> list[uuid.UUID]:
    ids = []
    for value in values:
        with suppress(ValueError):
            ids.append(uuid.UUID(value))
    return ids


def _names_another_chat(visit: EmbeddedVisit, ids: list[uuid.UUID]) -> bool:
    """A form may name a conversation, a run or a file in a field of any name."""
    kinds: list[QuerySet[Any]] = [_sessions_of(visit), runs_of(visit), _files_of(visit)]
    return bool(ids) and any(
        own.model.objects.filter(pk__in=ids).exclude(pk__in=own.values("pk")).exists()
        for own in kinds
    )
