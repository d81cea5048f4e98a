"""Reading and changing a person's memory. Every function takes the person, never only an id."""

import uuid
from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Annotated

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _
from pydantic import AfterValidator, Field

from config.accounts.caller import Caller
from config.core import audit
from config.core.errors import Conflict, NotFound
from config.core.invisible import is_invisible
from sessions.models import MemoryProfile, Session, UserMemory

MAX_ENTRIES = 100
MAX_TEXT_LENGTH = 300


class MemoryFull(Conflict):
    code = "memory_full"


def as_one_line(text: str) -> str:
    """Also without what its owner could not see on the page, though a model would read it."""
    return " ".join("".join(c for c in text if c.isspace() or not is_invisible(c)).split())


def _has_words(text: str) -> str:
    if not (line := as_one_line(text)):
        raise ValueError(_("Write something, or delete the entry."))
    return line


EntryText = Annotated[str, Field(max_length=MAX_TEXT_LENGTH), AfterValidator(_has_words)]


def entries_of(user_id: int | None, agent_id: int) -> QuerySet[UserMemory]:
    """Newest first."""
    return UserMemory.objects.filter(profile__user=user_id, profile__agent=agent_id)


def find_profile(user_id: int | None, agent_id: int) -> MemoryProfile | None:
    return MemoryProfile.objects.filter(user=user_id, agent=agent_id).first()


def lock_profile(user_id: int | None, agent_id: int) -> MemoryProfile:
    """For a change. It has the revision from before this change."""
    assert user_id
    rows = MemoryProfile.objects.select_for_update()
    profile = rows.get_or_create(user_id=user_id, agent_id=agent_id)[0]
    rows.filter(pk=profile.pk).update(revision=F("revision") + 1)
    return profile


def add_entry(
    entry: UserMemory, *, replaces: Collection[int] = (), merges: Collection[int] = ()
) -> None:
    """Under the lock of its profile. When memory is full, the oldest collected entry gives way."""
    assert entry.session_id
    entries = entry.profile.entries.all()
    same = [e for e in entries if e.text.casefold() == entry.text.casefold()]
    if entry.origin == UserMemory.Origin.COLLECTED and same:
        entries.filter(pk__in=replaces).exclude(pk=same[0].pk).delete()
        return
    gone = {*replaces, *merges, *(each.pk for each in same)}
    if len(others := [e for e in entries if e.pk not in gone]) >= MAX_ENTRIES:
        collected = [e.pk for e in others if e.origin == UserMemory.Origin.COLLECTED]
        if not collected:
            raise MemoryFull(_("Memory holds %d entries, and is full.") % MAX_ENTRIES)
        gone.add(collected[-1])
    merged_sources = entries.filter(pk__in=merges).values_list("derived_from", flat=True)
    sources = {entry.session_id, *filter(None, merged_sources)}
    entries.filter(pk__in=gone).delete()
    entry.save()
    entry.derived_from.set(Session.objects.filter(pk__in=sources).only("pk"))


@transaction.atomic
def correct_entry(agent_id: int, entry_id: int, text: str, *, actor: Caller) -> UserMemory:
    """It is then the person's own, and no longer goes with a conversation."""
    profile = lock_profile(actor.id, agent_id)
    [entry] = _own_entries(profile, [entry_id])
    entry.text, entry.origin, entry.said_at = text, UserMemory.Origin.CORRECTED, timezone.now()
    entry.session, entry.message_id = None, ""
    entry.save()
    entry.derived_from.clear()
    _close(profile, entry.said_at)
    audit.record("memory.corrected", profile, actor=actor.username)
    return entry


@transaction.atomic
def forget(
    agent_id: int,
    entry_ids: Collection[int] | None,
    *,
    actor: Caller,
    asked_at: datetime | None = None,
) -> int:
    """Delete these entries, or with None all of them. Gives how many."""
    profile = lock_profile(actor.id, agent_id)
    entries = profile.entries.all() if entry_ids is None else _own_entries(profile, entry_ids)
    count = len(entries)
    entries.delete()
    _close(profile, asked_at or timezone.now())
    audit.record("memory.deleted", profile, actor=actor.username, details={"entries": count})
    return count


@transaction.atomic
def switch_memory(agent_id: int, *, enabled: bool, actor: Caller) -> None:
    """Switching it off keeps the entries, unused."""
    profile = lock_profile(actor.id, agent_id)
    if profile.enabled != enabled:
        MemoryProfile.objects.filter(pk=profile.pk).update(enabled=enabled)
        _close(profile, timezone.now())
        action = "memory.switched_on" if enabled else "memory.switched_off"
        audit.record(action, profile, actor=actor.username)


def forget_sessions(user_id: int, agent_id: int, session_ids: Iterable[uuid.UUID]) -> None:
    """For sessions that are being deleted, under their lock."""
    if find_profile(user_id, agent_id):
        lock_profile(user_id, agent_id).entries.filter(derived_from__in=session_ids).delete()


def _own_entries(profile: MemoryProfile, ids: Collection[int]) -> QuerySet[UserMemory]:
    if not set(profile.entries.values_list("pk", flat=True)).issuperset(ids):
        raise NotFound(_("Your memory has no such entry."))
    return profile.entries.filter(pk__in=ids)


def _close(profile: MemoryProfile, until: datetime) -> None:
    latest = max(until, profile.closed_until or until)
    MemoryProfile.objects.filter(pk=profile.pk).update(closed_until=latest)
