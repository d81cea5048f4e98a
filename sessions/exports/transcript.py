"""The JSON export. Its calls are those of the REST API, which holds back what is under review."""

import uuid
from collections import defaultdict
from datetime import datetime
from typing import Literal

from django.db.models import Prefetch
from django.utils import timezone
from pydantic import BaseModel, Field

from agents.knowledge.search import Citation
from config.accounts.caller import Caller
from config.core.stored_text import translated
from sessions.citations import citations_in
from sessions.files.attaching import files_of
from sessions.models import Block, Run, Session, ToolCall
from sessions.protocols.presenting import run_objects, session_object
from sessions.protocols.shapes import RunObject, SessionObject


class AttachedFile(BaseModel):
    id: uuid.UUID
    name: str
    size: int


class SaidMessage(BaseModel):
    role: Literal["user", "assistant"]
    content: str
    at: datetime
    files: list[AttachedFile]
    reasoning: str | None
    is_incomplete: bool
    citations: list[Citation]
    calls: list[uuid.UUID] = Field(description="The ids of the calls that it made.")


class ExportedTurn(BaseModel):
    replaced_by: uuid.UUID | None = Field(description="The run that now stands in its place.")
    messages: list[SaidMessage]
    run: RunObject


class Transcript(SessionObject):
    exported_at: datetime
    turns: list[ExportedTurn] = Field(description="Oldest first, those that were replaced too.")


def transcript_of(session: Session, viewer: Caller) -> Transcript:
    """The session is the viewer's own."""
    made = ToolCall.objects.filter(batch=None).only("run", "turn").order_by("position")
    in_order = session.runs.filter(parent=None).order_by("started_at")
    runs = list(in_order.prefetch_related("blocks", Prefetch("calls", made)))
    return Transcript(
        **dict(session_object(session)),
        exported_at=timezone.now(),
        turns=list(map(_turn, runs, run_objects(runs, viewer))),
    )


def _turn(run: Run, shown: RunObject) -> ExportedTurn:
    calls = defaultdict(list)
    for call in run.calls.all():
        calls[call.turn].append(call.pk)
    messages = [_message(block, run, calls[block.message_id]) for block in run.shown_blocks()]
    shown.error = shown.error and translated(shown.error)
    return ExportedTurn(replaced_by=run.replaced_by, messages=messages, run=shown)


def _message(block: Block, run: Run, calls: list[uuid.UUID]) -> SaidMessage:
    is_users = block.kind == Block.Kind.USER
    return SaidMessage(
        role="user" if is_users else "assistant",
        content=block.text,
        at=block.created_at,
        files=[AttachedFile.model_validate(note) for note in files_of(block.data)],
        reasoning=(block.data or {}).get("reasoning") or None,
        is_incomplete=block.kind == Block.Kind.FRAGMENT,
        citations=[] if is_users else citations_in(block.text, run),
        calls=[] if is_users else calls,
    )
