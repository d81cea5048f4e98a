"""A user who sends the same request again at once, or regenerates, was not served by the answer."""

import uuid
from collections.abc import Sequence
from datetime import timedelta
from itertools import pairwise

from sessions.models import Block, Run

WITHIN = timedelta(minutes=5)
SHORTEST_REQUEST_BYTES = 20
"""“Yes” and “next” are said twice without anything being wrong."""


def retried_runs(runs: Sequence[Run]) -> set[uuid.UUID]:
    """Among these runs, and those just before them in their sessions."""
    blocks = Block.objects.filter(
        session__in={run.session_id for run in runs},
        kind__in=[Block.Kind.USER, Block.Kind.REPLACED],
        created_at__gte=min(run.started_at for run in runs) - WITHIN,
    ).order_by("session", "pk")
    notes = [block for block in blocks if block.kind == Block.Kind.REPLACED]
    # A note parts two messages: an edit mends the user's own words, and says nothing of the answer.
    repeated = {first.run_id for first, second in pairwise(blocks) if _repeats(second, first)}
    return repeated | {note.run_id for note in notes if note.data and note.data["regenerated"]}


def _repeats(second: Block, first: Block) -> bool:
    return (
        second.kind == first.kind == Block.Kind.USER
        and (second.session_id, second.data) == (first.session_id, first.data)
        and second.created_at - first.created_at < WITHIN
        and len(second.text.encode()) > SHORTEST_REQUEST_BYTES
        and second.text.casefold().split() == first.text.casefold().split()
    )
