"""Reading and appending a session's blocks."""

import uuid
from collections.abc import Sequence
from typing import Any

from django.db.models import Q

from config.core.fields import without_nul
from config.core.prepared import Insert, Select, Slot
from sessions.engine.events import StoredBlock
from sessions.models import Block

SUMMARY = Block.Kind.SUMMARY.value

_insert = Insert(Block)
_of_session = Select(
    lambda: (
        Block.objects.filter(session=Slot("session_id", Block, "session"), archived_by=None)
        .order_by("pk")
        .values_list(*StoredBlock._fields)
    )
)


def append_block(
    session_id: uuid.UUID,
    run_id: uuid.UUID,
    kind: str,
    message_id: str,
    text: str,
    data: Any = None,
) -> StoredBlock:
    """The caller holds the run's row, so a run's blocks commit in the order of their ids."""
    text = without_nul(text)
    block = Block(
        session_id=session_id, run_id=run_id, kind=kind, message_id=message_id, text=text, data=data
    )
    _insert(block)
    return StoredBlock(block.pk, kind, message_id, text, data)


def session_blocks(session_id: uuid.UUID) -> list[StoredBlock]:
    """Those that are not archived. If there is a summary, it comes first."""
    return _arranged([StoredBlock._make(row) for row in _of_session(session_id=session_id)])


def session_blocks_after(session_id: uuid.UUID, block_id: int) -> list[StoredBlock]:
    """What `session_blocks` gave when this block was the newest."""
    was_live = Q(archived_by=None) | Q(archived_by__gt=block_id)
    rows = Block.objects.filter(was_live, session=session_id, pk__lte=block_id).order_by("pk")
    return _arranged([StoredBlock._make(row) for row in rows.values_list(*StoredBlock._fields)])


def _arranged(blocks: list[StoredBlock]) -> list[StoredBlock]:
    """Of a step that is folded into the summary only the kind is left, so that it is counted."""
    summary = next((block for block in blocks if block.kind == SUMMARY), None)
    if summary is None:
        return blocks
    folded = set(summary.data["folded"])
    rest = [b._replace(text="", data=None) if b.id in folded else b for b in blocks]
    return [summary, *(block for block in rest if block is not summary)]


def summary_of(blocks: Sequence[StoredBlock]) -> StoredBlock | None:
    return blocks[0] if blocks and blocks[0].kind == SUMMARY else None


def shown_in_full(blocks: Sequence[StoredBlock]) -> Sequence[StoredBlock]:
    """What the model gets after the summary."""
    if (summary := summary_of(blocks)) is None:
        return blocks
    folded = set(summary.data["folded"])
    return [block for block in blocks[1:] if block.id not in folded]
