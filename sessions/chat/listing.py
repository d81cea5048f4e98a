"""The list of conversations beside the chat: grouped, or narrowed by a search."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Case, Q, When
from django.db.models.functions import Coalesce
from django.utils import timezone
from django.utils.translation import gettext as _

from config.accounts.caller import Caller
from sessions.chat.conversations import own_conversations
from sessions.models import Run, Session, ToolCall
from sessions.organising import ONE_REQUEST
from sessions.searching import hits_in, marked, matching

AT_A_TIME = 40
MAX_SHOWN = 2000
"""Older ones are found by searching."""


@dataclass(frozen=True, slots=True)
class Entry:
    session: Session
    group: str
    waits_for: str
    """`you`, `others`, or nothing."""
    title: list[tuple[str, bool]]
    snippet: list[tuple[str, bool]]
    found_in: uuid.UUID | None


def conversation_list(
    caller: Caller, words: Sequence[str] = (), shown: int = AT_A_TIME
) -> dict[str, Any]:
    waits = _waits(caller)
    sessions = matching(own_conversations(caller), words)
    if not words:
        is_wanted = Q(is_pinned=True) | Q(pk__in=list(waits))
        sessions = sessions.filter(is_wanted | ~Q(key__startswith=ONE_REQUEST))
        # With no case it would be a bare number, which PostgreSQL takes for a column.
        waiting_first = [Case(When(pk__in=list(waits), then=0), default=1)] if waits else []
        sessions = sessions.order_by(*waiting_first, "-is_pinned", "-updated_at", "pk")
    found = list(sessions[: shown + 1])
    hits, entries = hits_in(found[:shown], words), []
    for session in found[:shown]:
        hit = hits.get(session.pk)
        entries.append(
            Entry(
                session,
                group=_("Found") if words else _group(session, session.pk in waits),
                waits_for=waits.get(session.pk, ""),
                title=marked(session.title, words),
                snippet=marked(hit.snippet, words) if hit else [],
                found_in=hit.run_id if hit else None,
            )
        )
    return {
        "conversations": entries,
        "is_search": bool(words),
        "shown": shown,
        "has_more": len(found) > shown,
        "next_shown": shown + AT_A_TIME if shown + AT_A_TIME <= MAX_SHOWN else None,
    }


def _waits(caller: Caller) -> dict[uuid.UUID, str]:
    """By the calls too: a hint about one comes before its run stops, and an outcome can be unknown
    after it has ended."""
    runs = Run.objects.filter(user=caller.id, status=Run.Status.WAITING, parent=None)
    waits = dict.fromkeys(runs.values_list("session", flat=True), "others")
    is_open = Q(expires_at__isnull=False) | Q(state=ToolCall.State.UNKNOWN)
    calls = ToolCall.objects.filter(is_open, requester=caller.id, asked_at__isnull=False)
    session = Coalesce("run__root__session", "run__session")
    for session_id, signers in calls.values_list(session, "signers").distinct():
        waits[session_id] = waits.get(session_id, "others") if signers else "you"
    return waits


def _group(session: Session, waits: bool) -> str:
    if waits:
        return _("Waiting for someone")
    if session.is_pinned:
        return _("Pinned")
    days = (timezone.localdate() - timezone.localdate(session.updated_at)).days
    if days <= 1:
        return _("Yesterday") if days == 1 else _("Today")
    return _("Last 7 days") if days <= 7 else _("Older")
