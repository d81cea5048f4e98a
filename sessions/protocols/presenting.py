"""From rows to the objects that the REST API answers with."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from django.db.models import prefetch_related_objects
from django.urls import reverse

from agents.snapshot import SUBAGENT_PREFIX
from config.accounts.caller import Caller
from config.core import exact_json
from sessions.approvals.business_keys import states_of_duplicates
from sessions.approvals.cases import shared_parts, show_newer_cases
from sessions.approvals.signatures import may_sign
from sessions.approvals.totals import totals_of
from sessions.batches.access import visible_rows
from sessions.citations import citations_in, search_problems
from sessions.engine.planning import checklist
from sessions.files.results import table_of
from sessions.models import Batch, Block, Run, Session, ToolCall
from sessions.protocols.shapes import (
    Approval,
    BatchObject,
    BatchTotal,
    Call,
    RowsInState,
    RunObject,
    SessionObject,
    SignatureGiven,
)


def session_object(session: Session) -> SessionObject:
    return SessionObject(
        key=session.key,
        agent=session.agent.slug,
        title=session.title,
        pinned=session.is_pinned,
        created_at=session.created_at,
        updated_at=session.updated_at,
    )


def _call_fields(call: ToolCall) -> dict[str, Any]:
    return {
        "id": call.pk,
        "tool": call.tool,
        "arguments": call.arguments,
        "is_write": call.is_write,
        "status": call.state,
        "result": call.released_result,
        "explanation": call.explanation or None,
        "table": table_of(call),
        "within": call.run.message_id if call.run.parent_id else None,
        "batch": call.batch_id,
        "row": call.row_number,
    }


def call_object(call: ToolCall) -> Call:
    return Call(**_call_fields(call))


def batch_object(batch: Batch, viewer: Caller) -> BatchObject:
    by_state = defaultdict(list)
    for row in visible_rows(batch, viewer).only("state", "tool", "arguments").order_by("position"):
        by_state[row.state].append(row)
    return BatchObject(
        id=batch.pk,
        run=batch.call.run.outermost_id,
        tool=batch.tool,
        sql=batch.call.arguments["sql"],
        notes=batch.notes,
        has_ended=batch.call.has_ended,
        paused=batch.pause_reason or None,
        rows=[
            RowsInState(status=ToolCall.State(state), count=len(rows), totals=_totals(rows))
            for state, rows in by_state.items()
        ],
        page=reverse("batch-page", args=[batch.call.turn]),
    )


def _totals(rows: list[ToolCall]) -> list[BatchTotal]:
    return [
        BatchTotal(field=each.path, currency=each.code or None, total=each.net.replace(",", ""))
        for each in totals_of(rows)
    ]


def approval_object(call: ToolCall, viewer: Caller) -> Approval:
    fields = _call_fields(call)
    show_newer_cases([call])
    if call.review == ToolCall.Review.PENDING and may_sign(call, viewer):
        fields["result"] = call.result
    signatures = [
        SignatureGiven(
            user=signature.user.username,
            decision="approve" if signature.approves else "reject",
            reason=signature.reason,
            at=signature.signed_at,
        )
        for signature in call.signatures.all()
    ]
    return Approval.model_validate(
        {
            **fields,
            "run": call.run.outermost_id,
            "requester": call.requester.username,
            "mode": call.mode,
            "reason": call.reason,
            "review": call.review or None,
            "approvers": call.signers,
            "signatures": signatures,
            "expires_at": call.expires_at,
            "idempotency_key": str(call.pk),
            "earlier_cases": shared_parts(call.earlier_cases),
            "facts": call.facts or [],
            "changed_facts": call.changed_facts_token or None,
            "duplicates": states_of_duplicates(call),
        }
    )


def _calls_of(runs: Sequence[Run]) -> list[ToolCall]:
    by_id = {run.pk: run for run in runs}
    calls = ToolCall.objects.filter(run__in=by_id, batch=None).order_by("created_at", "position")
    for call in (calls := calls.select_related("requester", "started_batch")):
        call.run = by_id[call.run_id]
    return list(calls)


def run_object(run: Run, viewer: Caller) -> RunObject:
    return run_objects([run], viewer)[0]


def run_objects(runs: Sequence[Run], viewer: Caller) -> list[RunObject]:
    """The calls and answers of all are read together."""
    calls, blocks = defaultdict(list), defaultdict(list)
    for call in _calls_of(runs):
        calls[call.run_id].append(call)
    for run in runs:
        if any(call.tool.startswith(SUBAGENT_PREFIX) for call in calls[run.pk]):
            calls[run.pk] = _calls_of([run, *run.descendants.all()])
    approvals = [call for some in calls.values() for call in some if call.asked_at]
    prefetch_related_objects(approvals, "signatures__user")
    kinds = [Block.Kind.ASSISTANT, Block.Kind.PASSAGES]
    for block in Block.objects.filter(run__in=runs, kind__in=kinds).order_by("pk"):
        blocks[block.run_id].append(block)
    return [_run_object(run, calls[run.pk], blocks[run.pk], viewer) for run in runs]


def _run_object(run: Run, calls: list[ToolCall], blocks: list[Block], viewer: Caller) -> RunObject:
    output, data = "", None
    if run.status == Run.Status.COMPLETED:
        output, data = blocks[-1].text, blocks[-1].data
    return RunObject(
        id=run.pk,
        session=run.session.key,
        status=Run.Status(run.status),
        output=output,
        parsed=exact_json.loads(output) if data and data.get("is_json") else None,
        error=run.error or None,
        plan=checklist(call for call in calls if call.run_id == run.pk),
        citations=citations_in(output, run),
        warnings=search_problems(blocks, calls),
        calls=[call_object(call) for call in calls],
        batches=[
            batch_object(c.started_batch, viewer) for c in calls if hasattr(c, "started_batch")
        ],
        # A result under review never travels with its run, not even to one who may review it.
        approvals=[
            approval_object(call, viewer).model_copy(update={"result": call.released_result})
            for call in calls
            if call.asked_at
        ],
    )
