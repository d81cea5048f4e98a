"""The span of a call: the gate's decision, the waits for people, and the request itself."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from agents.rules.sign_off import Mode
from agents.skills.pins import LOAD_SKILL, READ_SKILL_FILE
from sessions.approvals.transitions import result_message_id
from sessions.engine.knowledge import SEARCH
from sessions.memory.tools import FORGET, REMEMBER
from sessions.models import ToolCall
from sessions.tracing.parts import in_order, lookups_of, present, source_names, texts
from sessions.tracing.shapes import Kind, Span
from sessions.tracing.stored import Stored, StoredBatch

State = ToolCall.State

_KINDS: dict[str, Kind] = {LOAD_SKILL: "skill", READ_SKILL_FILE: "skill", SEARCH: "retrieval"}
_FAULTS = (State.FAILED, State.UNKNOWN, State.DENIED)


def call_span(call: ToolCall, stored: Stored, *, with_content: bool) -> Span:
    ended_at = _end_of(call, stored)
    span = Span(
        id=str(call.pk),
        kind=_KINDS.get(call.tool, "tool"),
        name=call.tool,
        started_at=call.created_at,
        ended_at=ended_at,
        failed=call.state in _FAULTS,
        details=_details(call),
        content=_content(call) if with_content else {},
        children=in_order(_phases(call, stored, ended_at, with_content)),
    )
    if batch := stored.batches.get(call.pk):
        _add_rows(span, batch, stored, with_content)
    return span


def _end_of(call: ToolCall, stored: Stored) -> datetime | None:
    if not call.has_ended:
        return None
    if result := stored.by_message.get((call.run_id, result_message_id(call.pk))):
        return result.created_at
    # A row of a batch has no result of its own in the conversation.
    return max(
        call.sent_at or call.asked_at or call.created_at,
        call.created_at,
        *(step.ended_at for step in stored.requests[call.pk]),
        *(signature.signed_at for signature in stored.signatures[call.pk]),
    )


def _details(call: ToolCall) -> dict[str, Any]:
    details = present(state=call.state, review=call.review, row=call.row_number)
    if call.layer:
        needed = [{"group": each["group"], "quorum": each["quorum"]} for each in call.signers]
        details |= present(mode=call.mode, layer=call.layer, signers=needed, is_write=call.is_write)
    if _KINDS.get(call.tool) == "skill" and call.output:
        details |= {name: call.output[name] for name in ("skill", "version", "path")}
    if call.tool == SEARCH and call.output:
        details["passages"] = len(call.output["sources"])
    return details


def _content(call: ToolCall) -> dict[str, str]:
    if call.tool in (REMEMBER, FORGET):
        return {}
    return texts(
        arguments=call.arguments,
        reason=call.reason,
        facts={fact["label"]: fact.get("value", fact.get("problem")) for fact in call.facts or ()},
        result=None if call.tool in _KINDS and call.output else call.released_result,
        sources=source_names(call.output) if call.tool == SEARCH else None,
        explanation=None if call.explanation == call.reason else call.explanation,
    )


def _phases(
    call: ToolCall, stored: Stored, ended_at: datetime | None, with_content: bool
) -> Iterator[Span]:
    requests = stored.requests[call.pk]
    was_unknown = call.state == State.UNKNOWN or call.recorded_by_id is not None
    if call.asked_at and (call.mode in (Mode.BEFORE, Mode.AFTER) or not was_unknown):
        yield _wait_for_signatures(call, stored, ended_at, with_content)
    for step in requests:
        yield from lookups_of(step)
        if call.asked_at:
            yield Span(
                id=f"step-{step.pk}",
                kind="request",
                name="",
                started_at=step.started_at,
                ended_at=step.ended_at,
                failed=not step.succeeded,
            )
    if was_unknown:
        since = requests[0].ended_at if requests else call.sent_at or call.created_at
        yield Span(
            id=f"{call.pk}-outcome",
            kind="wait",
            name="outcome",
            started_at=since,
            ended_at=ended_at,
        )


def _wait_for_signatures(
    call: ToolCall, stored: Stored, ended_at: datetime | None, with_content: bool
) -> Span:
    assert call.asked_at
    signatures = stored.signatures[call.pk]
    if call.waits_for_signatures:
        ended_at = None
    elif signatures and not call.has_expired and call.state != State.WITHDRAWN:
        ended_at = max(signature.signed_at for signature in signatures)
    notes = "\n".join(f"{each.user.username}: {each.reason}" for each in signatures if each.reason)
    return Span(
        id=f"{call.pk}-wait",
        kind="wait",
        name="review" if call.mode == Mode.AFTER else "approval",
        started_at=call.asked_at,
        ended_at=ended_at,
        details=present(
            approved_by=[each.user.username for each in signatures if each.approves],
            rejected_by=[each.user.username for each in signatures if not each.approves],
        ),
        content=texts(notes=notes) if with_content else {},
    )


def _add_rows(span: Span, batch: StoredBatch, stored: Stored, with_content: bool) -> None:
    span.kind, span.name = "batch", batch.tool
    span.failed |= any(state in _FAULTS for state in batch.rows_by_state)
    span.details |= {
        "rows": sum(batch.rows_by_state.values()),
        "rows_by_state": batch.rows_by_state,
        "is_paused": batch.is_paused,
    }
    if batch.asked_at:
        wait = Span(
            id=f"{span.id}-wait",
            kind="wait",
            name="approval",
            started_at=batch.asked_at,
            ended_at=None if batch.is_waiting else batch.last_signed_at or span.ended_at,
            details=present(signed_by=batch.signers),
        )
        span.children.append(wait)
    span.children += [call_span(row, stored, with_content=with_content) for row in batch.first_rows]
