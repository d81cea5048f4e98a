"""Renaming and pinning one's own conversations."""

import uuid
from collections.abc import Mapping
from typing import Annotated

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from config.accounts.caller import Caller
from config.core import audit, broadcast
from config.core.errors import Invalid, NotFound
from sessions.approvals.inbox import changes
from sessions.models import Session
from sessions.models.run import MAX_TITLE_LENGTH

ONE_REQUEST = "openai/"
"""Begins the key of a session that is one request of a client that keeps its own history."""


def as_title(text: str) -> str:
    """One line, without the characters that would hide or reorder it. Joiners shape emoji."""
    spaced = " ".join(text.split())
    return "".join(char for char in spaced if char.isprintable() or char in "\u200c\u200d").strip()


def _usable_title(text: str) -> str:
    if not (title := as_title(text)):
        raise ValueError(_("The title is empty"))
    return title


class SessionChange(BaseModel):
    """Only what is sent changes."""

    model_config = ConfigDict(extra="forbid")
    title: (
        Annotated[str, Field(max_length=MAX_TITLE_LENGTH), AfterValidator(_usable_title)] | None
    ) = None
    pinned: bool | None = None


def own_sessions(caller: Caller) -> QuerySet[Session]:
    return Session.objects.filter(user=caller.id, parent=None, rehearsal=False, deleted_at=None)


def lock_own_session(session_id: uuid.UUID, caller: Caller) -> Session:
    session = own_sessions(caller).select_for_update(no_key=True).filter(pk=session_id).first()
    if session is None:
        raise NotFound(_("You have no such session with this agent."))
    return session


@transaction.atomic
def change_session(session_id: uuid.UUID, change: SessionChange, *, actor: Caller) -> None:
    session = lock_own_session(session_id, actor)
    if change.title is None and change.pinned is None:
        raise Invalid(_("Send title or pinned."), field="body")
    if change.title is not None:
        session.title, session.is_renamed = change.title, True
    if change.pinned is not None:
        session.is_pinned = change.pinned
    session.save(update_fields=["title", "is_renamed", "is_pinned"])
    details = {"renamed": change.title is not None, "pinned": session.is_pinned}
    record_on("session.changed", session, actor, details)
    broadcast.send_on_commit(changes.TOPIC, requester=actor.id, groups=[])


def record_on(action: str, session: Session, actor: Caller, details: Mapping[str, object]) -> None:
    """Without its title, which is the user's own and must go when the conversation is deleted."""
    untitled = Session(id=session.pk)
    audit.record(action, untitled, actor=actor.username, details=details)
