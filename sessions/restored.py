"""Making an old copy of the data safe: whatever it was about to do may have been done since."""

from datetime import datetime
from typing import NamedTuple

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_noop

from agents.live import live_tool
from agents.switches import stop_writes_after_restore
from config.accounts.caller import Caller
from config.core import audit
from config.core.installation import read_live_stamp
from config.core.models import Installation, Notice
from sessions.approvals.recording import record, together
from sessions.engine import leases
from sessions.engine.active import RunFailure
from sessions.engine.ending import end_in_failure
from sessions.models import BatchNotice, Firing, Run, ToolCall, Trigger
from sessions.triggers.schedules import times_after

State = ToolCall.State

_OF_A_CALL = gettext_noop(
    "The data was restored from a backup in which this call had not ended. "
    "It may have been sent since."
)
_OF_A_RUN = gettext_noop(
    "The data was restored from a backup in which this run had not ended. It may have done more "
    "than is shown here: check before you ask again."
)
_OF_A_NOTICE = gettext_noop(
    "The data was restored from a backup. It may have been delivered since."
)


class Halted(NamedTuple):
    notices: int
    schedules: int
    writes: int
    runs: int

    def __str__(self) -> str:
        return (
            f"Writes marked unknown: {self.writes}. Runs ended: {self.runs}. "
            f"Notices held back: {self.notices}. Schedules moved on: {self.schedules}."
        )


@transaction.atomic
def halt_unfinished_work(as_of: datetime, *, actor: Caller, **details: object) -> Halted:
    """No process may be using the database. `as_of` is when the copy was made."""
    stop_writes_after_restore(as_of, actor=actor)
    # Notices first: those that the later steps queue are news.
    halted = Halted(_hold_notices(), _skip_past_ticks(), _doubt_writes(actor), _end_runs())
    details = {"as_of": as_of, **halted._asdict(), **details}
    installation = Installation.objects.get()
    audit.record("installation.halted", installation, actor=actor.username, details=details)
    return halted


def _hold_notices() -> int:
    planned = BatchNotice.objects.exclude(due_at=None)
    planned.update(state=BatchNotice.State.DONE, due_at=None, is_told=True)
    followed = Firing.objects.filter(is_followed=True)
    followed.exclude(run__status__in=Run.ACTIVE).update(is_followed=False)
    queued = Notice.objects.exclude(due_at=None)
    return queued.update(state=Notice.State.FAILED, due_at=None, error=_OF_A_NOTICE)


def _skip_past_ticks() -> int:
    now = timezone.now()
    due = list(Trigger.objects.filter(next_at__lte=now))
    for trigger in due:
        next_at = next(times_after(trigger.cron, trigger.time_zone, now), None)
        Trigger.objects.filter(pk=trigger.pk).update(next_at=next_at)
    return len(due)


def _doubt_writes(actor: Caller) -> int:
    """Even a pending one: it may have been approved, and sent, a minute after the copy."""
    stamp, now = read_live_stamp(), timezone.now()
    unfinished = ToolCall.objects.filter(
        Q(is_write=True) | Q(layer__gt=0),
        state__in=[State.PENDING, State.APPROVED, State.SENDING],
        rehearsal=False,
    )
    writes = [call for call in unfinished if call.is_write or live_tool(stamp, call.tool).is_write]
    with together():
        for call in writes:
            was, call.state, call.explanation = call.state, State.UNKNOWN, _OF_A_CALL
            call.is_write, call.asked_at, call.expires_at = True, call.asked_at or now, None
            # The latest that it can have left, so that caps and duplicate warnings count it.
            call.sent_at, call.send_deadline = call.sent_at or now, call.send_deadline or now
            call.save()
            details = {"state": call.state, "was": was, "explanation": call.explanation}
            record("call.unknown", call, actor.username, was, details)
    return len(writes)


def _end_runs() -> int:
    """One that went on would propose again the writes that it made after the copy."""
    runs = list(Run.objects.filter(status__in=Run.ACTIVE, parent=None, rehearsal=False))
    for run in runs:
        leases.move_on(run, Run.Status.FAILED, stopped_at=timezone.now())
        end_in_failure(run.pk, run.session_id, RunFailure(_OF_A_RUN))
    return len(runs)
