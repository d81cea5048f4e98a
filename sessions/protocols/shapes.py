"""The objects of the REST API. They validate requests, build answers and make the schema."""

import uuid
from collections import defaultdict
from datetime import datetime
from typing import Any, Literal

from django.db.models import prefetch_related_objects
from django.urls import reverse
from pydantic import BaseModel, Field, StrictBool

from agents.knowledge.search import Citation
from agents.pages.filled import FilledForm
from agents.snapshot import SUBAGENT_PREFIX
from config.accounts.caller import Caller
from config.core import exact_json
from config.core.shapes import Frozen
from sessions.approvals.business_keys import states_of_duplicates
from sessions.approvals.cases import shared_parts, show_newer_cases
from sessions.approvals.signatures import may_sign
from sessions.approvals.totals import totals_of
from sessions.batches.access import visible_rows
from sessions.citations import citations_in, search_problems
from sessions.engine.images import MAX_IMAGES_PER_MESSAGE
from sessions.engine.planning import PlanStep, checklist
from sessions.engine.starting import Caption, Key, OutputSchema
from sessions.files.attaching import MAX_FILES_PER_MESSAGE
from sessions.files.pictures import SIGNATURES
from sessions.files.results import ResultTable, table_of
from sessions.models import Batch, Block, Run, Session, ToolCall


class ImageInput(Frozen):
    data: str = Field(description="Its bytes in base64. No address is fetched.")
    media_type: str = Field(description=", ".join(SIGNATURES))


class RunInput(Frozen):
    message: Caption = Field(
        "", description="It may be empty only beside a file, an image, a form or a button."
    )
    files: tuple[uuid.UUID, ...] = Field(
        (), max_length=MAX_FILES_PER_MESSAGE, description="The ids of your uploads."
    )
    images: tuple[ImageInput, ...] = Field((), max_length=MAX_IMAGES_PER_MESSAGE)
    form: FilledForm | None = Field(None, description="A form of the agent's page, filled in.")
    button: str | None = Field(None, description="The name of a button of the agent's page.")
    output_schema: OutputSchema | None = Field(None, description="A JSON Schema for the answer.")
    session: Key | None = Field(None, description="Your key for the conversation. Default: new.")
    wait: StrictBool = Field(True, description="Answer when the run ends or waits on a person.")


class Call(BaseModel):
    id: uuid.UUID
    tool: str
    arguments: dict[str, Any]
    is_write: bool
    status: ToolCall.State
    result: str | None = Field(description="The tool's answer, unless a review holds it back.")
    explanation: str | None = Field(description="Why it was not run, or how it ended.")
    table: ResultTable | None = Field(description="The result of a `query_tables` call.")
    within: uuid.UUID | None = Field(description="The call that handed a sub-agent its task.")
    batch: uuid.UUID | None = Field(description="The batch that it is a row of.")
    row: int | None = Field(description="Its number in the file, or in the query's result.")


class SignersNeeded(BaseModel):
    group: str
    quorum: int


class SignatureGiven(BaseModel):
    user: str
    decision: Literal["approve", "reject"]
    reason: str
    at: datetime


class FactRead(BaseModel):
    name: str
    label: str
    binding: bool
    value: Any = None
    was: Any = Field(None, description="What was shown before, if a binding fact has changed.")
    problem: str | None = Field(None, description="Why it could not be read.")


class EarlierCase(BaseModel):
    key: str
    reason: str
    date: datetime


class Approval(Call):
    run: uuid.UUID
    requester: str
    mode: Literal["none", "after", "before", "deny"]
    reason: str = Field(description="The rule that asked for a person.")
    review: ToolCall.Review | None = Field(description="In `after` mode, once the call has run.")
    approvers: list[SignersNeeded] = Field(description="Empty if the requester confirms.")
    signatures: list[SignatureGiven]
    expires_at: datetime | None
    idempotency_key: str
    earlier_cases: list[EarlierCase] = Field(description="Open rejections on its subject.")
    facts: list[FactRead] = Field(description="What the system of record says.")
    changed_facts: str | None = Field(description="If set, approve with it as `facts_seen`.")
    duplicates: list[ToolCall.State] = Field(
        description="While it waits: the states of other writes with its business key."
    )


class BatchTotal(BaseModel):
    field: str
    currency: str | None
    total: str


class RowsInState(BaseModel):
    status: ToolCall.State
    count: int
    totals: list[BatchTotal]


class BatchObject(BaseModel):
    id: uuid.UUID = Field(description="That of the model's `call_for_each_row` call.")
    run: uuid.UUID
    tool: str
    sql: str
    notes: list[str]
    has_ended: bool
    paused: str | None = Field(description="Why no row is being sent.")
    rows: list[RowsInState]
    page: str = Field(description="The path of its page.")


class RunObject(BaseModel):
    id: uuid.UUID
    session: str
    status: Run.Status
    output: str = Field(description="The final answer, once the run is completed.")
    parsed: Any = Field(description="The output as a value, if an output schema applies.")
    error: str | None
    calls: list[Call]
    approvals: list[Approval] = Field(description="Its calls that need or needed a person.")
    batches: list[BatchObject] = Field(description="Their rows are in neither list above.")
    plan: list[PlanStep] = Field(description="In plan mode, the checklist once it is accepted.")
    citations: list[Citation] = Field(description="The passages that the output cites.")
    warnings: list[str] = Field(description="What went wrong in searches. The run went on.")


class Message(BaseModel):
    id: str
    role: Literal["user", "assistant"]
    content: str
    images: int = Field(description="How many came with it.")
    files: list[uuid.UUID] = Field(description="The ids of its files, images included.")
    run: uuid.UUID


class SessionObject(BaseModel):
    key: str
    agent: str
    title: str
    pinned: bool
    created_at: datetime
    updated_at: datetime = Field(description="When its last message was sent.")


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
        run=batch.call.run.root_id or batch.call.run_id,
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
            "run": call.run.root_id or call.run_id,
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


def _calls_of(runs: list[Run]) -> list[ToolCall]:
    by_id = {run.pk: run for run in runs}
    calls = ToolCall.objects.filter(run__in=by_id, batch=None).order_by("created_at", "position")
    for call in (calls := calls.select_related("requester", "started_batch")):
        call.run = by_id[call.run_id]
    return list(calls)


def run_object(run: Run, viewer: Caller) -> RunObject:
    calls = _calls_of([run])
    if any(call.tool.startswith(SUBAGENT_PREFIX) for call in calls):
        calls = _calls_of([run, *run.descendants.all()])
    approvals = [call for call in calls if call.asked_at]
    prefetch_related_objects(approvals, "signatures__user")
    output, data = "", None
    kinds = [Block.Kind.ASSISTANT, Block.Kind.PASSAGES]
    blocks = list(run.blocks.filter(kind__in=kinds).order_by("pk"))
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
            for call in approvals
        ],
    )
