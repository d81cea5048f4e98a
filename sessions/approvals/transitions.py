"""The life of a call. Each step is a conditional update, made under the lock of the call's run.

pending -> approved -> sending -> succeeded | failed | unknown -> succeeded | failed
        -> rejected | expired | withdrawn | denied
"""

import uuid
from collections.abc import Sequence
from datetime import timedelta

from django.utils import timezone
from django.utils.translation import gettext as _

from config.core.prepared import Insert, Select, Slot, Update
from config.core.stored_text import in_english
from sessions.approvals.observations import observation, result_notes
from sessions.approvals.recording import record, together
from sessions.approvals.service_accounts import address
from sessions.batches.pausing import count_outcome, sendable_calls
from sessions.batches.summary import summary_for_model
from sessions.engine import leases
from sessions.engine.blocks import append_block
from sessions.engine.events import StoredBlock
from sessions.models import Batch, Block, Run, Session, ToolCall

State = ToolCall.State
Review = ToolCall.Review

_NOT_SENT = {State.REJECTED, State.EXPIRED, State.WITHDRAWN, State.DENIED}
_NEXT = {
    State.PENDING: {State.APPROVED, *_NOT_SENT},
    State.APPROVED: {
        State.SENDING,
        State.PENDING,
        State.SUCCEEDED,
        State.FAILED,
        State.SIMULATED,
        *_NOT_SENT,
    },
    State.RUNNING: {State.SUCCEEDED, State.FAILED, State.WITHDRAWN},
    State.SENDING: {State.SUCCEEDED, State.FAILED, State.UNKNOWN},
    State.UNKNOWN: {State.SUCCEEDED, State.FAILED},
    # A review ends, or the server's late answer overrules what a person recorded.
    State.SUCCEEDED: {State.SUCCEEDED, State.FAILED},
    State.FAILED: {State.SUCCEEDED, State.FAILED},
}
_CHANGEABLE = [
    *("state", "review", "result", "output", "explanation", "recorded_by", "is_write"),
    *("mode", "layer", "reason", "signers", "expires_in_minutes"),
    *("business_key", "facts", "asked_at", "expires_at", "sent_at", "send_deadline"),
]
RESULT_LENGTH_ON_RECORD = 20_000

_insert = Insert(ToolCall)
_update = Update(
    lambda: ToolCall.objects.filter(
        pk=Slot("id", ToolCall, "id"), state=Slot("was", ToolCall, "state")
    ),
    _CHANGEABLE,
)
_mark_answered = Update(
    lambda: ToolCall.objects.filter(pk=Slot("id", ToolCall, "id")), ["answered"]
)
_open_row = Select(
    lambda: ToolCall.objects.filter(
        batch=Slot("batch", Batch, "call"), answered__in=[False]
    ).values_list("id")[:1]
)


def is_on_record(call: ToolCall) -> bool:
    """Everything is audited but reads that ran freely, malformed calls and rehearsals.

    A plan is only if others than its requester accept it.
    """
    is_gated = bool(call.layer or call.signers)
    return not call.rehearsal and is_gated and (call.is_write or call.mode != "none")


def create(calls: Sequence[ToolCall], *, actor: str) -> None:
    """Calls of one run."""
    address([call for call in calls if call.waits_for_person])
    for call in calls:
        _set_clocks(call)
        _insert(call)
    if not (on_record := [call for call in calls if is_on_record(call)]):
        return
    run = Run.objects.select_related("version__agent").get(pk=calls[0].run_id)
    origin = {"run": run.pk, "version": str(run.version)}
    with together():
        for call in on_record:
            row = {"batch": call.batch_id, "row": call.row_number} if call.batch_id else {}
            details = {**origin, **row, "arguments": call.arguments, **_demand(call)}
            _record("call.requested", call, actor, None, **details)


def move(call: ToolCall, state: str, *, actor: str | None = None, **details: object) -> None:
    """Store the call in a new state, with whatever else was set on it, and put it on record."""
    was = call.state
    is_read_again = (was, state) == (State.SENDING, State.APPROVED) and not is_on_record(call)
    if state not in _NEXT.get(State(was), ()) and not is_read_again:
        raise RuntimeError(f"A call cannot go from {was} to {state}.")
    call.state = state
    if call.waits_for_person:
        address([call])
    _set_clocks(call)
    values = {name: call.serializable_value(name) for name in _CHANGEABLE}
    if not _update(id=call.pk, was=was, **values):
        raise RuntimeError(f"Call {call.pk} changed without the lock of its run.")
    if is_on_record(call):
        if state in (State.PENDING, State.SENDING):
            details |= _demand(call)
        outcome = {"result": call.result[:RESULT_LENGTH_ON_RECORD], "explanation": call.explanation}
        details |= {name: text for name, text in outcome.items() if text}
        is_review_ending = was == state and call.review and call.has_ended
        action = f"review_{call.review}" if is_review_ending else state
        _record(f"call.{action}", call, actor, was, **details)
    was_due = was in (State.APPROVED, State.SENDING)
    if call.batch_id and was_due and state in (State.SUCCEEDED, State.FAILED, State.UNKNOWN):
        count_outcome(call)


def answer(call: ToolCall, session_id: uuid.UUID) -> StoredBlock:
    """Give the conversation the call's result, or a correction if it already has one."""
    kind = Block.Kind.CORRECTION if call.answered else Block.Kind.TOOL
    message_id = str(uuid.uuid4()) if call.answered else result_message_id(call.pk)
    call.answered = True
    _mark_answered(id=call.pk, answered=True)
    data = {"call": str(call.pk), "state": call.state, **result_notes(call)}
    if call.state == State.RETURNED:
        data["cases"] = [case["id"] for case in call.earlier_cases or ()]
    return append_block(session_id, call.run_id, kind, message_id, observation(call), data)


def conclude(call: ToolCall, session_id: uuid.UUID) -> None:
    """Answer a call. The rows of a batch are answered together, once the last has ended."""
    if call.answered and Session.objects.filter(pk=session_id, deleted_at__isnull=False).exists():
        return  # A late outcome is on record, but has no conversation left to correct.
    if not call.batch_id:
        answer(call, session_id)
    elif not call.answered:
        call.answered = True
        _mark_answered(id=call.pk, answered=True)
        end_batch_if_done(call.batch_id, session_id)
    elif ToolCall.objects.filter(pk=call.batch_id, answered=True).exists():
        with in_english():
            text = f"Row {call.row_number}: {call.standing}. {observation(call)}"
        data = {"call": str(call.batch_id), "state": State.SUCCEEDED}
        append_block(session_id, call.run_id, Block.Kind.CORRECTION, str(uuid.uuid4()), text, data)


def end_batch_if_done(batch_id: uuid.UUID, session_id: uuid.UUID) -> None:
    if not _open_row(batch=batch_id):
        batch = Batch.objects.select_related("call").get(pk=batch_id)
        Batch.objects.filter(pk=batch_id).update(pause_reason="")
        batch.call.result = summary_for_model(batch)
        end(batch.call, session_id, State.SUCCEEDED, "")


def result_message_id(call_id: uuid.UUID) -> str:
    return f"result-{call_id}"


def end(
    call: ToolCall, session_id: uuid.UUID, state: str, why: str, *, actor: str | None = None
) -> None:
    call.explanation = why
    move(call, state, actor=actor)
    conclude(call, session_id)


def end_wait(
    call: ToolCall, session_id: uuid.UUID, state: str, why: str, *, actor: str | None = None
) -> None:
    """End a wait without sign-off. A call that has run keeps its state; its result is withheld."""
    if call.review == Review.PENDING:
        call.review = Review.EXPIRED if state == State.EXPIRED else Review.WITHHELD
        state = call.state
    end(call, session_id, state, why, actor=actor)


def lose_answer(call: ToolCall, session_id: uuid.UUID, why: str) -> None:
    """The request may have left, and no answer came. A write now waits for a person."""
    if call.is_write:
        call.explanation = _("No result came back: %s.") % why
        move(call, State.UNKNOWN)
    else:
        end(call, session_id, State.FAILED, _("No result came back: %s.") % why)


def abandon(call: ToolCall, session_id: uuid.UUID, why: str, *, actor: str | None) -> None:
    """Close an open call of a run that is ending."""
    if call.state == State.SENDING:
        lose_answer(call, session_id, _("the run ended while it was being sent"))
    if call.state == State.UNKNOWN:
        conclude(call, session_id)
    elif not call.answered:
        end_wait(call, session_id, State.WITHDRAWN, why, actor=actor)


def continue_if_ready(run: Run) -> None:
    """Wake a locked run if it has a call to send, or nothing left to wait for."""
    open_calls = run.calls.filter(answered=False)
    if run.is_parked and (sendable_calls(run.pk).exists() or not open_calls.exists()):
        leases.make_claimable(run)
    if run.status not in Run.ACTIVE:  # An outcome became known after it had ended.
        Run.objects.filter(pk=run.outermost_id).update(needs_summary=True)
    for changed in filter(None, (run.pk, run.root_id)):
        leases.announce_change(changed)


def _set_clocks(call: ToolCall) -> None:
    if call.waits_for_person:
        call.asked_at = call.asked_at or timezone.now()
    waiting_time = timedelta(minutes=call.expires_in_minutes)
    call.expires_at = timezone.now() + waiting_time if call.waits_for_signatures else None


def _demand(call: ToolCall) -> dict[str, object]:
    demand = {"mode": call.mode, "layer": call.layer, "rule": call.reason, "signers": call.signers}
    return {**demand, "facts": call.facts} if call.facts else {**demand}


def _record(
    action: str, call: ToolCall, actor: str | None, was: str | None, **details: object
) -> None:
    record(action, call, actor, was, {"state": call.state, **details})
