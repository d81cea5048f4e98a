"""The REST calls for one's own memory."""

from datetime import datetime

from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, ConfigDict, Field, StrictBool
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from config.accounts.api import caller_of
from config.core.api import Error, answers
from config.core.checking import parse_body
from sessions.memory import store
from sessions.memory.overview import own_memory
from sessions.models import UserMemory

DELETED = {204: None, 401: Error, 404: Error}


class MemorySwitch(BaseModel):
    model_config = ConfigDict(extra="forbid")
    enabled: StrictBool


class MemoryCorrection(BaseModel):
    model_config = ConfigDict(extra="forbid")
    text: store.EntryText


class MemoryEntry(BaseModel):
    id: int
    field: str
    text: str
    origin: UserMemory.Origin
    session: str | None = Field(description="The key of the session that it came from.")
    message: str | None = Field(description="The id of the message that it came from.")
    said_at: datetime


class MemoryObject(BaseModel):
    enabled: bool = Field(description="Your own switch.")
    agent_remembers: bool = Field(description="Whether the agent's live version has memory.")
    entries: list[MemoryEntry] = Field(description="All of them, newest first.")


@extend_schema(methods=["GET"], operation_id="get_memory", responses=answers(MemoryObject))
@extend_schema(
    methods=["PATCH"],
    operation_id="switch_memory",
    request=MemorySwitch,
    responses=answers(MemoryObject),
)
@extend_schema(methods=["DELETE"], operation_id="clear_memory", responses=DELETED)
@api_view(["GET", "PATCH", "DELETE"])
def memory(request: Request, slug: str) -> Response:
    """What the agent remembers of you: see it, switch it on or off, or delete all of it."""
    caller = caller_of(request)
    own = own_memory(slug, caller)
    if request.method == "DELETE":
        store.forget(own.agent_id, None, actor=caller)
        return Response(status=204)
    if request.method == "PATCH":
        enabled = parse_body(MemorySwitch, request.body).enabled
        store.switch_memory(own.agent_id, enabled=enabled, actor=caller)
        own = own_memory(slug, caller)
    shown = MemoryObject(
        enabled=own.enabled,
        agent_remembers=own.settings.enabled,
        entries=[_entry(entry) for entry in own.entries],
    )
    return Response(shown.model_dump())


@extend_schema(
    methods=["PATCH"],
    operation_id="correct_memory_entry",
    request=MemoryCorrection,
    responses=answers(MemoryEntry),
)
@extend_schema(methods=["DELETE"], operation_id="delete_memory_entry", responses=DELETED)
@api_view(["PATCH", "DELETE"])
def memory_entry(request: Request, slug: str, entry_id: int) -> Response:
    """Correct or delete one entry of your memory."""
    caller = caller_of(request)
    agent_id = own_memory(slug, caller).agent_id
    if request.method == "DELETE":
        store.forget(agent_id, [entry_id], actor=caller)
        return Response(status=204)
    text = parse_body(MemoryCorrection, request.body).text
    entry = store.correct_entry(agent_id, entry_id, text, actor=caller)
    return Response(_entry(entry).model_dump())


def _entry(entry: UserMemory) -> MemoryEntry:
    return MemoryEntry(
        id=entry.pk,
        field=entry.field,
        text=entry.text,
        origin=UserMemory.Origin(entry.origin),
        session=entry.session.key if entry.session else None,
        message=entry.message_id or None,
        said_at=entry.said_at,
    )
