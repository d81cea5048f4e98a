"""A trace, as the API gives it and as the waterfall and the exporter read it."""

import uuid
from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal

from pydantic import BaseModel, Field

Kind = Literal[
    "agent",
    "model",
    "compaction",
    "retrieval",
    "skill",
    "tool",
    "batch",
    "lookup",
    "wait",
    "request",
]


class Span(BaseModel):
    id: str
    kind: Kind
    name: str
    started_at: datetime
    ended_at: datetime | None = Field(description="Null while it goes on.")
    failed: bool = False
    input_tokens: int | None = None
    cached_tokens: int | None = None
    output_tokens: int | None = None
    cost: Decimal | None = Field(None, description="Null if unknown, or not yours to see.")
    details: dict[str, Any] = Field({}, description="Names and figures. They depend on `kind`.")
    content: dict[str, str] = Field({}, description="Empty unless `shows_content`.")
    children: list["Span"] = []

    def walk(self) -> Iterator["Span"]:
        yield self
        for child in self.children:
            yield from child.walk()


class TraceFeedback(BaseModel):
    liked: bool | None = Field(description="The thumb.")
    rating: int | None = Field(description="Of the conversation up to this run, from 1 to 5.")
    has_reason: bool
    reason: str = Field(description="For the thumb. Empty unless `shows_content`.")


class Trace(BaseModel):
    id: uuid.UUID
    user: str
    agent: str
    version: int = Field(description="0 for a draft.")
    is_candidate: bool
    status: str
    is_deleted: bool = Field(description="Its conversation has been deleted.")
    shows_content: bool
    feedback: TraceFeedback | None = None
    root: Span
