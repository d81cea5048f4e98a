"""The agents of a run and of the runs that handed it its task."""

from collections.abc import Collection

from django.db.models import Q

from agents.snapshot import MAX_DELEGATION_DEPTH
from sessions.models import Run

_PATHS = ["parent__" * depth + "session__agent" for depth in range(MAX_DELEGATION_DEPTH + 1)]


def agent_ids_of(run: Run) -> list[int]:
    return list(filter(None, Run.objects.values_list(*_PATHS).get(pk=run.pk)))


def is_of_or_below(agent_ids: Collection[int], *, run: str = "") -> Q:
    """`run` leads from the queried table to the run, as in `call__run__`."""
    return Q(*((f"{run}{path}__in", agent_ids) for path in _PATHS), _connector=Q.OR)
