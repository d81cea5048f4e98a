"""The objects of the REST API. They validate requests, build answers and make the schema."""

import uuid
from datetime import datetime
from typing import Any, Literal

from django.db.models import prefetch_related_objects
from pydantic import BaseModel, Field, StrictBool

from agents.knowledge.search import Citation
from config.accounts.caller import Caller
from config.core import exact_json
from config.core.shapes import Frozen
from sessions.approvals.signatures import may_sign
from sessions.citations import citations_in, search_problems
from sessions.engine.images import MAX_IMAGES_PER_MESSAGE
from sessions.engine.starting import Caption, Key, OutputSchema
from sessions.files.attaching import MAX_FILES_PER_MESSAGE
from sessions.files.pictures import SIGNATURES
from sessions.files.results import ResultTable, table_of
from sessions.models import Block, Run, ToolCall


class ImageInput(Frozen):
    data: str = Field(description="Its bytes in base64. No address is fetched.")
    media_type: str = Field(description=", ".join(SIGNATURES))


class RunInput(Frozen):
    message: Caption = Field(description="It may be empty only beside a file or an image.")
    files: tuple[uuid.UUID, ...] = Field(
        (), max_length=MAX_FILES_PER_MESSAGE, description="The ids of your uploads."
    )
    images: tuple[ImageInput, ...] = Field((), max_length=MAX_IMAGES_PER_MESSAGE)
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


class SignersNeeded(BaseModel):
    group: str
    quorum: int


class SignatureGiven(BaseModel):
    user: str
    decision: Literal["approve", "reject"]
    reason: str
    at: datetime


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
    earlier_cases: list[dict[str, Any]]


class RunObject(BaseModel):
    id: uuid.UUID
    session: str
    status: Run.Status
    output: str = Field(description="The final answer, once the run is completed.")
    parsed: Any = Field(description="The output as a value, if an output schema applies.")
    error: str | None
    calls: list[Call]
    approvals: list[Approval] = Field(description="Its calls that need or needed a person.")
    citations: list[Citation] = Field(description="The passages that the output cites.")
    warnings: list[str] = Field(description="What went wrong in searches. The run went on.")


class Message(BaseModel):
    id: str
    role: Literal["user", "assistant"]
    content: str
    images: int = Field(description="How many came with it.")
    files: list[uuid.UUID] = Field(description="The ids of its files, images included.")
    run: uuid.UUID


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
    }


def approval_object(call: ToolCall, viewer: Caller) -> Approval:
    fields = _call_fields(call)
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
            "run": call.run_id,
            "requester": call.requester.username,
            "mode": call.mode,
            "reason": call.reason,
            "review": call.review or None,
            "approvers": call.signers,
            "signatures": signatures,
            "expires_at": call.expires_at,
            "idempotency_key": str(call.pk),
            "earlier_cases": [],
        }
    )


def run_object(run: Run, viewer: Caller) -> RunObject:
    calls = list(run.calls.select_related("requester").order_by("created_at", "position"))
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
        citations=citations_in(output, run),
        warnings=search_problems(blocks, calls),
        calls=[Call(**_call_fields(call)) for call in calls],
        # A result under review never travels with its run, not even to one who may review it.
        approvals=[
            approval_object(call, viewer).model_copy(update={"result": call.released_result})
            for call in approvals
        ],
    )
