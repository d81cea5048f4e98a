"""Compaction off the request path: a run that ends queues it, and a worker does it."""

from typing import Any

from django.db import IntegrityError, transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.models import LanguageModel
from config.core import audit
from config.core.database import in_database
from config.core.errors import Forbidden
from config.core.installation import read_live_stamp
from config.core.jobs import JobFailed
from config.core.outbound import run_apart
from config.core.prepared import Insert
from sessions.compaction.archiving import compact
from sessions.compaction.cuts import choose_cut
from sessions.compaction.sizes import count_messages, room_for_history, total_bytes
from sessions.engine.activating import activate
from sessions.engine.active import ActiveRun, RunFailure
from sessions.engine.blocks import session_blocks, shown_in_full
from sessions.engine.budgeting import tab_of
from sessions.models import CompactTask, Run

RETRY_COMPACTIONS = "agent_sessions.retry_compacttask"
CAN_BE_RETRIED = (CompactTask.State.FAILED, CompactTask.State.RETRYING)
MAX_TRIES = len(CompactTask.RETRY_WAITS_SECONDS) + 1

_insert_unless_open = Insert(CompactTask, "ON CONFLICT DO NOTHING")


def _room(run: ActiveRun) -> int:
    settings = run.agent.snapshot.compaction
    if not (window := run.model.context_window):
        return settings.max_bytes
    return min(settings.max_bytes, room_for_history(run, window * float(settings.window_share)))


def is_due(run: ActiveRun) -> bool:
    settings = run.agent.snapshot.compaction
    # A sub-agent's session has one run, so nothing would read the summary.
    if not settings.enabled or run.root_id:
        return False
    shown = shown_in_full(run.blocks)
    return count_messages(shown) >= settings.max_messages or total_bytes(shown) > _room(run)


async def queue_if_due(run: ActiveRun) -> None:
    if not run.stage and is_due(run):
        task = CompactTask(session_id=run.session_id, run_id=run.id, created_at=timezone.now())
        await in_database(_insert_unless_open, task)


def compact_for(task: CompactTask) -> None:
    if task.attempts > MAX_TRIES:
        raise JobFailed(_("Its worker stopped before it was done."), final=True)
    run = as_active(task.run)
    if not is_due(run):
        return
    if cut := choose_cut(shown_in_full(run.blocks), run.agent.snapshot.compaction, _room(run)):
        tab_of(run, is_step=False).require_room(run.model)  # A refusal puts the job off.
        try:
            run_apart(compact(run, cut))
        except RunFailure as failure:
            raise JobFailed(str(failure)) from None
        except IntegrityError:
            # A conversation that is deleted meanwhile takes the run that a trace belongs to.
            if Run.objects.filter(pk=run.id).exists():
                raise


def as_active(run: Run) -> ActiveRun:
    """A run's settings and model route, with its session's blocks as they are now."""
    agent = run.session.agent
    try:
        active = activate(
            run,
            agent_id=agent.pk,
            slug=agent.slug,
            version=run.version_key,
            stamp=read_live_stamp(),
        )
    except LanguageModel.DoesNotExist:
        raise JobFailed(_("The run's model has been deleted."), final=True) from None
    active.blocks = session_blocks(run.session_id)
    return active


@transaction.atomic
def retry_compaction(task: CompactTask, *, actor: Any) -> bool:
    """Give a task whose last try failed all its tries again. False if it has moved on since."""
    if not actor.has_perm(RETRY_COMPACTIONS):
        raise Forbidden(_("This needs the role publishers or integrators."))
    failed = CompactTask.objects.filter(pk=task.pk, state__in=CAN_BE_RETRIED)
    if not failed.update(state=CompactTask.State.PENDING, attempts=0, due_at=timezone.now()):
        return False
    audit.record("compaction.retried", task, actor=actor.username)
    return True
