"""One extraction: read what is new, ask the model, and store what it found."""

from contextlib import suppress

from django.db import transaction

from agents.compiled import compiled_version
from agents.live import live_agent
from config.core.installation import read_live_stamp
from config.core.jobs import JobFailed, NotYet
from evolution.memory.asking import Note, find_memories
from evolution.memory.queueing import collects
from evolution.memory.statements import News, Statement, news_for
from evolution.models import MemoryExtraction
from sessions.memory.store import MemoryFull, add_entry, lock_profile
from sessions.models import MemoryProfile, Session, UserMemory


def extract(job: MemoryExtraction) -> None:
    session = job.session
    profile = MemoryProfile.objects.get_or_create(user_id=session.user_id, agent=session.agent)[0]
    agent = live_agent(read_live_stamp(), session.agent.slug)
    snapshot = compiled_version(agent.version).snapshot if agent and agent.version else None
    news = news_for(job, after=profile.closed_until)
    found = []
    if snapshot and collects(snapshot.memory) and profile.enabled and news.statements:
        try:
            found = find_memories(snapshot, session, list(profile.entries.all()), news.statements)
        except JobFailed:
            # A message that the model always refuses must not hold up all that follow it.
            if job.attempts > len(job.RETRY_WAITS_SECONDS):
                _mark_as_read(job, news)
            raise
    _store(job, profile, news, found)
    if news.has_more:
        raise NotYet


@transaction.atomic
def _store(
    job: MemoryExtraction, read: MemoryProfile, news: News, found: list[tuple[Note, Statement]]
) -> None:
    is_deleted = Session.objects.select_for_update(no_key=True).get(pk=job.pk).deleted_at
    if is_deleted or not _mark_as_read(job, news) or not found:
        return
    profile = lock_profile(read.user_id, read.agent_id)
    if profile.revision != read.revision:
        raise NotYet  # What the model wrote may rest on an entry that has just been deleted.
    for note, statement in found:
        gives_way = profile.entries.filter(pk__in=[*note.merges, *note.replaces])
        # Sessions are not read in the order in which things were said.
        if gives_way.filter(said_at__gte=statement.said_at).exists():
            continue
        entry = UserMemory(
            profile=profile,
            field=note.field,
            text=note.text,
            origin=UserMemory.Origin.COLLECTED,
            session_id=job.pk,
            message_id=statement.message_id,
            said_at=statement.said_at,
        )
        with suppress(MemoryFull):
            add_entry(entry, replaces=note.replaces, merges=note.merges)


def _mark_as_read(job: MemoryExtraction, news: News) -> bool:
    """False if another worker has read these already."""
    unchanged = MemoryExtraction.objects.filter(
        pk=job.pk, last_block=job.last_block, last_signature=job.last_signature
    )
    return bool(unchanged.update(last_block=news.last_block, last_signature=news.last_signature))
