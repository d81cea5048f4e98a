"""The three ways in which a run ends. Each leaves every call with a result."""

import logging
import uuid
from functools import partial

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from config.accounts.caller import Caller
from config.core import broadcast, exact_json
from config.core.errors import NotFound
from config.core.run_context import RunContext, current_run
from config.core.stored_text import in_english
from sessions.approvals import transitions
from sessions.approvals.recording import together
from sessions.engine import leases
from sessions.engine.active import ActiveRun, RunFailure
from sessions.engine.asking import NoModelAnswered
from sessions.engine.blocks import append_block
from sessions.engine.delegating import report_to_parent
from sessions.engine.events import StoredBlock
from sessions.engine.run_webhooks import tell_if_stopped
from sessions.engine.steps import Step, record_step
from sessions.models import Block, Run, ToolCall

logger = logging.getLogger(__name__)

CANCELLED = "run.cancelled"
WRITES_LISTED = 20


def own_run(run_id: uuid.UUID, caller: Caller, *, rehearsal: bool = False) -> Run:
    runs = Run.objects.filter(pk=run_id, user=caller.id, rehearsal=rehearsal, parent=None)
    runs = runs.filter(caller.within_token("session__agent"))
    run = runs.filter(session__deleted_at=None).select_related("session__agent", "version").first()
    if run is None:
        raise NotFound(_("You have no run with this id."))
    return run


@transaction.atomic
def complete_run(run: ActiveRun, step: Step) -> StoredBlock:
    leases.stop(run, Run.Status.COMPLETED)
    block = record_step(run, step, calls=[])
    if run.root_id:
        report_to_parent(run.id, answer=block.text)
    if run.has_webhook:
        tell_if_stopped(run.id)
    return block


@transaction.atomic
def fail_run(run: ActiveRun, failure: RunFailure) -> None:
    leases.hold(run)
    end_in_failure(run.id, run.session_id, failure)


def end_in_failure(run_id: uuid.UUID, session_id: uuid.UUID, failure: RunFailure) -> None:
    """The caller holds the run's row."""
    _close_open_calls(run_id, session_id, _("The run failed."), actor=None)
    parts = [str(failure), writes := _writes_already_sent(run_id)]
    if failure.leave_out:
        append_block(session_id, run_id, Block.Kind.OMISSION, str(uuid.uuid4()), writes)
        parts.append(_("Your message is kept, but the model will not be shown it again."))
    # A provider that refuses the messages is not down.
    is_refused = failure.leave_out
    missing_model = failure.model if isinstance(failure, NoModelAnswered) and not is_refused else ""
    error = " ".join(filter(None, parts))
    Run.objects.filter(pk=run_id).update(
        status=Run.Status.FAILED,
        stopped_at=timezone.now(),
        lease="",
        error=error,
        failed_model=missing_model,
    )
    leases.announce_change(run_id)
    report_to_parent(run_id, error=error)
    tell_if_stopped(run_id)
    _log_failure(run_id, missing_model)


def _log_failure(run_id: uuid.UUID, missing_model: str) -> None:
    """Not its error, which can quote the conversation."""
    run = current_run.get()
    if run is None or run.run != str(run_id):  # It failed before anything worked on it.
        rows = Run.objects.values_list("user__username", "session__agent__slug", "version__number")
        user, agent, version = rows.get(pk=run_id)
        run = RunContext(str(run_id), user, agent, version or 0)
    cause = f": the model {missing_model} did not answer" if missing_model else ""
    line = "Run %s of %s v%d failed%s", run.run, run.agent, run.version, cause
    transaction.on_commit(partial(logger.warning, *line, extra={"run_context": run}))


@transaction.atomic
def cancel_run(run_id: uuid.UUID, *, actor: Caller, rehearsal: bool = False) -> None:
    """Stop one's own run. One that has already ended stays as it is."""
    run = leases.lock_run(own_run(run_id, actor, rehearsal=rehearsal).pk)
    if run.status in Run.ACTIVE:
        with in_english():  # It is stored, and goes to the model.
            stop_run(run, _("The run was stopped."), actor.username)


def stop_run(run: Run, why: str, actor: str | None) -> None:
    """The caller holds its row."""
    _stop(run, why, actor)
    tell_if_stopped(run.pk)


def _stop(run: Run, why: str, actor: str | None) -> None:
    leases.move_on(run, Run.Status.CANCELLED, stopped_at=timezone.now())
    _close_open_calls(run.pk, run.session_id, why, actor=actor)
    broadcast.send_on_commit(CANCELLED, run=str(run.pk))
    leases.announce_change(run.pk)


@transaction.atomic
def keep_fragment(run: ActiveRun, message_id: str, text: str) -> None:
    """Keep an unfinished answer for the user to read again, unless the run goes on elsewhere."""
    row = leases.lock_run(run.id)
    is_ours = row.lease == run.lease or row.status == Run.Status.CANCELLED
    if (
        is_ours
        and not row.session.deleted_at
        and not row.blocks.filter(message_id=message_id).exists()
    ):
        append_block(run.session_id, run.id, Block.Kind.FRAGMENT, message_id, text)


def _close_open_calls(
    run_id: uuid.UUID, session_id: uuid.UUID, why: str, *, actor: str | None
) -> None:
    sent_by_subagents = {}
    for child in Run.objects.filter(parent=run_id, status__in=Run.ACTIVE):
        _stop(child, why, actor)
        sent_by_subagents[child.message_id] = _writes_already_sent(child.pk)
    # A batch ends with its last row.
    open_calls = ToolCall.objects.filter(run=run_id, answered=False, started_batch=None)
    with together():
        for call in open_calls.order_by("position"):
            ending = f"{why} {sent_by_subagents.get(str(call.pk), '')}".strip()
            transitions.abandon(call, session_id, ending, actor=actor)


def _writes_already_sent(run_id: uuid.UUID) -> str:
    states = [ToolCall.State.SUCCEEDED, ToolCall.State.UNKNOWN]
    sent = ToolCall.objects.filter(run__in=leases.with_descendants(run_id), state__in=states)
    writes = list(sent.filter(is_write=True).order_by("sent_at"))
    if not writes:
        return ""
    listed = [
        f"{call.tool} {exact_json.dumps(call.arguments)[:300]} ({call.state})"
        for call in writes[:WRITES_LISTED]
    ]
    if len(writes) > WRITES_LISTED:
        listed.append(_("and %d more") % (len(writes) - WRITES_LISTED))
    return _("These writes had already been sent: %s.") % "; ".join(listed)
