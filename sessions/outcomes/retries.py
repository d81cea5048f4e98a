"""A user who sends the same request again at once was not served by the first answer."""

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
    asked = Block.objects.filter(
        session__in={run.session_id for run in runs},
        kind=Block.Kind.USER,
        created_at__gte=min(run.started_at for run in runs) - WITHIN,
    )
    pairs = pairwise(asked.order_by("session", "pk"))
    return {first.run_id for first, second in pairs if _repeats(second, first)}


def _repeats(second: Block, first: Block) -> bool:
    return (
        (second.session_id, second.data) == (first.session_id, first.data)
        and second.created_at - first.created_at < WITHIN
        and len(second.text.encode()) > SHORTEST_REQUEST_BYTES
        and second.text.casefold().split() == first.text.casefold().split()
    )
