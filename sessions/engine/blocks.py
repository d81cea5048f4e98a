"""Reading and appending a session's blocks."""

import uuid
from typing import Any

from config.core.fields import without_nul
from config.core.prepared import Insert, Select, Slot
from sessions.engine.events import StoredBlock
from sessions.models import Block

_insert = Insert(Block)
_of_session = Select(
    lambda: (
        Block.objects.filter(session=Slot("session_id", Block, "session"))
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
    return [StoredBlock._make(row) for row in _of_session(session_id=session_id)]
