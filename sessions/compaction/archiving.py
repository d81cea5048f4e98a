"""Putting a summary in the place of old blocks: all at once, or not at all."""

import uuid
from collections.abc import Sequence

from django.db import transaction

from config.core.chunks import in_chunks
from config.core.database import in_database
from sessions.compaction.carrying import MAX_BYTES_OF_WRITES, carried_over
from sessions.compaction.cuts import begun_request
from sessions.compaction.sizes import BYTES_PER_TOKEN
from sessions.compaction.summarising import summarise, window_of
from sessions.engine.active import ActiveRun
from sessions.engine.blocks import append_block, shown_in_full, summary_of
from sessions.engine.events import StoredBlock
from sessions.models import Block, CompactTask, Session

ARCHIVED_AT_ONCE = 5000


def before_cut(blocks: Sequence[StoredBlock], cut: int) -> list[StoredBlock]:
    """What a new summary stands for, beginning with the last summary."""
    return [*filter(None, [summary_of(blocks)]), *shown_in_full(blocks)[:cut]]


async def compact(run: ActiveRun, cut: int) -> None:
    """No lock is held while the model writes. Raises NoModelAnswered."""
    text = await summarise(run, before_cut(run.blocks, cut))
    await in_database(store_summary, run, cut, text)


@transaction.atomic
def store_summary(run: ActiveRun, cut: int, text: str) -> None:
    """Does nothing if another summary was stored since `run.blocks` were read.

    Of a run that the cut goes through, nothing is archived: its message is still shown, and its
    earlier steps are only `folded`, because they still count toward its limit of steps.
    """
    session = Session.objects.select_for_update(no_key=True).filter(pk=run.session_id).first()
    live = Block.objects.filter(session=run.session_id, archived_by=None)
    stored = live.filter(kind=Block.Kind.SUMMARY).values_list("pk", flat=True).first()
    earlier = summary_of(run.blocks)
    if session is None or session.deleted_at or stored != (earlier.id if earlier else None):
        return
    old = before_cut(run.blocks, cut)
    if not {block.id for block in old}.issubset(live.values_list("pk", flat=True)):
        return  # The user has replaced some of them meanwhile.
    covered = {block.id for block in old}.union(earlier.data["folded"] if earlier else ())
    request = begun_request(shown_in_full(run.blocks), cut)
    staying = [
        block
        for block in run.blocks
        if request and block.id in covered and block.id >= request.id and block is not earlier
    ]
    shown = {b.id for b in staying if b.kind in (Block.Kind.USER, Block.Kind.PASSAGES)}
    room = min(MAX_BYTES_OF_WRITES, window_of(run) * BYTES_PER_TOKEN // 10)
    data = carried_over(session.pk, [block for block in old if block.id not in shown], room)
    data["begun"] = request.id if request else None
    data["folded"] = [block.id for block in staying if block.id not in shown]
    summary = append_block(session.pk, run.id, Block.Kind.SUMMARY, str(uuid.uuid4()), text, data)
    # By id, not by range: a late correction may have been given an id among them.
    archived = sorted(covered.difference(block.id for block in staying))
    for some in in_chunks(archived, ARCHIVED_AT_ONCE):
        Block.objects.filter(pk__in=some).update(archived_by=summary.id)
    given_up = CompactTask.objects.filter(session=session, state=CompactTask.State.FAILED)
    given_up.update(state=CompactTask.State.DONE, error="")
