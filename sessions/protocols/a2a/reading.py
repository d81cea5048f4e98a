"""Tasks, read from the database. Nothing is kept between calls."""

import uuid
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from a2a import types
from a2a.utils import task as sdk
from a2a.utils.constants import DEFAULT_LIST_TASKS_PAGE_SIZE
from a2a.utils.errors import TaskNotFoundError
from django.db.models import Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils.translation import gettext as _

from config.accounts.caller import Caller
from config.core.errors import Invalid, NotFound
from sessions.engine.ending import own_run
from sessions.engine.events import RunState, StoredBlock
from sessions.engine.following import read_state
from sessions.models import Block, Run
from sessions.organising import own_sessions
from sessions.protocols.a2a.tasks import STATES, Translator
from sessions.protocols.checking import checked_key

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


class Seen(NamedTuple):
    """A task as it stands."""

    task: types.Task
    messages: set[str]
    """The ids of those that it takes in, which a stream need not send."""


def own_task(task_id: str, agent_id: int, caller: Caller) -> Run:
    try:
        run = own_run(uuid.UUID(task_id), caller)
    except (ValueError, NotFound):
        raise TaskNotFoundError from None
    if run.session.agent_id != agent_id:
        raise TaskNotFoundError
    return run


def read_tasks(runs: list[Run], origin: str) -> list[Seen]:
    # The states first: if one says that its run has ended, the answer is there to be read.
    states = [
        read_state(run.pk) if run.status == Run.Status.WAITING else RunState(run.status, run.error)
        for run in runs
    ]
    blocks = defaultdict(list)
    rows = Block.objects.filter(run__in=runs, kind__in=[Block.Kind.USER, Block.Kind.ASSISTANT])
    for run_id, *fields in rows.order_by("pk").values_list("run", *StoredBlock._fields):
        blocks[run_id].append(StoredBlock._make(fields))
    seen = []
    for run, state in zip(runs, states, strict=True):
        said = blocks[run.pk]
        if state.status != Run.Status.COMPLETED:  # It may have been answered since.
            said = [b for b in said if b.kind == Block.Kind.USER or "calls" in (b.data or {})]
        translator = Translator(str(run.pk), run.session.key, origin)
        task = translator.task(state, said, run.stopped_at or run.started_at)
        seen.append(Seen(task, {block.message_id for block in said}))
    return seen


def list_tasks(
    wanted: types.ListTasksRequest, agent_id: int, caller: Caller, origin: str
) -> types.ListTasksResponse:
    """The latest changed first."""
    size = wanted.page_size if wanted.HasField("page_size") else DEFAULT_LIST_TASKS_PAGE_SIZE
    sdk.validate_page_size(size)
    runs = _matching(wanted, agent_id, caller)
    page = runs.filter(_after(wanted.page_token)).order_by("-changed_at", "-pk")
    found = list(page.select_related("session")[: size + 1])
    token = ""
    if len(found) > size:
        last = found[size - 1]
        cursor = sdk.ListTasksCursor((last.changed_at - _EPOCH) // _MICROSECOND * 1000, last.pk.hex)
        token = sdk.encode_list_tasks_cursor(cursor)
    tasks = [
        sdk.apply_history_length(seen.task, wanted) for seen in read_tasks(found[:size], origin)
    ]
    return types.ListTasksResponse(
        tasks=tasks, next_page_token=token, page_size=size, total_size=runs.count()
    )


def _matching(wanted: types.ListTasksRequest, agent_id: int, caller: Caller) -> QuerySet[Any]:
    sessions = own_sessions(caller).filter(agent=agent_id)
    if wanted.context_id:
        sessions = sessions.filter(key=checked_key(wanted.context_id, "contextId"))
    runs = Run.objects.filter(session__in=sessions, parent=None, rehearsal=False)
    if wanted.status:
        runs = runs.filter(status__in=[ours for ours in STATES if STATES[ours] == wanted.status])
    since = Q()
    if wanted.HasField("status_timestamp_after"):
        since = Q(changed_at__gte=wanted.status_timestamp_after.ToDatetime(UTC))
    return runs.annotate(changed_at=Coalesce("stopped_at", "started_at")).filter(since)


def _after(token: str) -> Q:
    if not token:
        return Q()
    try:
        cursor = sdk.decode_list_tasks_cursor(token)
        if cursor is None or cursor.timestamp_ns is None:
            raise ValueError
        at, run_id = _EPOCH + cursor.timestamp_ns // 1000 * _MICROSECOND, uuid.UUID(cursor.task_id)
    except (ValueError, OverflowError):
        raise Invalid(_("Not a token that this list has given."), field="pageToken") from None
    return Q(changed_at__lt=at) | Q(changed_at=at, pk__lt=run_id)
