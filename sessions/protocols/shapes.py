"""The objects of the REST API. They validate requests and make the schema."""

import uuid
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field, StrictBool

from agents.knowledge.search import Citation
from agents.pages.filled import FilledForm
from config.core.shapes import Frozen
from sessions.engine.images import MAX_IMAGES_PER_MESSAGE
from sessions.engine.planning import PlanStep
from sessions.engine.starting import Caption, Key, OutputSchema
from sessions.files.attaching import MAX_FILES_PER_MESSAGE
from sessions.files.pictures import SIGNATURES
from sessions.files.results import ResultTable
from sessions.models import Run, ToolCall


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
