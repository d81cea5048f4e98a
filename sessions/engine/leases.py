"""Who works on a run. A lease is renewed while its process lives, and lapses when it dies."""

import secrets
import uuid
from collections.abc import Collection
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from config.core import broadcast
from config.core.prepared import Select, Slot, Update
from sessions.engine.active import ActiveRun, LeaseLost
from sessions.engine.staging import STAGED
from sessions.models import Run

CHANGED = "run.changed"
CLAIMABLE = "run.claimable"


def new_lease() -> str:
    return secrets.token_hex(16)


def next_expiry() -> datetime:
    return timezone.now() + timedelta(seconds=settings.RUN_LEASE_SECONDS)


def _still_leased() -> QuerySet[Run]:
    return Run.objects.filter(pk=Slot("id", Run, "id"), lease=Slot("held", Run, "lease"))


_renew = Update(_still_leased, ["lease_expires_at"])
_stop = Update(_still_leased, ["status", "stopped_at", "lease"])
_lapsed = Select(
    lambda: Run.objects.filter(
        ~STAGED,
        status=Run.Status.RUNNING,
        stopped_at=None,
        lease_expires_at__lte=Slot("now", Run, "lease_expires_at"),
    ).values_list("id")[:200]
)


def hold(run: ActiveRun) -> None:
    """Lock the run's row for this transaction, or raise LeaseLost."""
    _lock_tree(run.root_id)
    if not _renew(id=run.id, held=run.lease, lease_expires_at=next_expiry()):
        raise LeaseLost


def stop(run: ActiveRun, status: str) -> None:
    """Give up the lease, leaving the run waiting or ended. Raises LeaseLost."""
    _lock_tree(run.root_id)
    if not _stop(id=run.id, held=run.lease, status=status, stopped_at=timezone.now(), lease=""):
        raise LeaseLost


def lock_run(run_id: uuid.UUID) -> Run:
    """Every change to a run or its calls takes this lock, or `hold`, first."""
    _lock_tree(Run.objects.values_list("root", flat=True).get(pk=run_id))
    return Run.objects.select_for_update(no_key=True).get(pk=run_id)


def _lock_tree(root_id: uuid.UUID | None) -> None:
    """Sub-agents change their parents and parents their sub-agents, so all lock the root."""
    if root_id:
        Run.objects.select_for_update(no_key=True).values_list("pk").get(pk=root_id)


def renew(held: dict[uuid.UUID, str]) -> set[str]:
    """Extend these leases, and return those that still stand."""
    rows = Run.objects.filter(pk__in=list(held), lease__in=list(held.values()))
    rows.update(lease_expires_at=next_expiry())
    return set(rows.values_list("lease", flat=True))


def release(leases: Collection[str]) -> None:
    """Let another process continue these runs at once."""
    rows = Run.objects.filter(status=Run.Status.RUNNING, lease__in=leases)
    rows.update(lease="", lease_expires_at=timezone.now())


def lapsed_runs() -> list[uuid.UUID]:
    return [run_id for (run_id,) in _lapsed(now=timezone.now())]


def make_claimable(run: Run) -> None:
    """End a locked run's wait. The wait does not count against its deadline."""
    run.lease_expires_at = timezone.now()
    move_on(run, Run.Status.RUNNING, stopped_at=None)
    broadcast.send_on_commit(CLAIMABLE, run=str(run.pk))
    restate_parked(run.parent_id)


def move_on(run: Run, status: str, *, stopped_at: datetime | None) -> None:
    """Give a locked run a new status, and account for the time that it was parked."""
    parked = timezone.now() - run.stopped_at if run.stopped_at else timedelta()
    run.deadline_at += parked
    run.waited += parked if run.status == Run.Status.WAITING else timedelta()
    run.status, run.stopped_at, run.lease = status, stopped_at, ""
    times = ["stopped_at", "deadline_at", "waited", "lease_expires_at"]
    run.save(update_fields=["status", "lease", *times])


def with_descendants(run_id: uuid.UUID) -> list[uuid.UUID]:
    found = level = [run_id]
    while level := list(Run.objects.filter(parent__in=level).values_list("pk", flat=True)):
        found = [*found, *level]
    return found


def restate_parked(run_id: uuid.UUID | None) -> None:
    """From this run up: one that is parked is running while a sub-agent is, and else waits."""
    while run_id:
        run = Run.objects.get(pk=run_id)
        if run.is_parked:
            is_busy = run.children.filter(status=Run.Status.RUNNING).exists()
            status = Run.Status.RUNNING if is_busy else Run.Status.WAITING
            if status != run.status:
                move_on(run, status, stopped_at=timezone.now())
        announce_change(run_id)
        run_id = run.parent_id


def announce_change(run_id: uuid.UUID) -> None:
    broadcast.send_on_commit(CHANGED, run=str(run_id))
