"""The endpoint's answers, for the OpenAPI schema."""

import uuid
from typing import Literal

from pydantic import BaseModel, Field


class ChatAnswer(BaseModel):
    role: Literal["assistant"]
    content: str | None
    refusal: str | None = Field(description="In place of JSON, when the run waits for a person.")


class ChatChoice(BaseModel):
    index: int
    message: ChatAnswer
    finish_reason: Literal["stop"]


class ChatUsage(BaseModel):
    prompt_tokens: int
    completion_tokens: int
    total_tokens: int
    prompt_tokens_details: dict[str, int]


class ChatApproval(BaseModel):
    id: uuid.UUID
    tool: str
    status: str
    url: str


class ChatRun(BaseModel):
    run: uuid.UUID
    status: Literal["completed", "waiting"]
    approvals: list[ChatApproval]


class ChatCompletion(BaseModel):
    id: str
    object: Literal["chat.completion"]
    created: int
    model: str
    choices: list[ChatChoice]
    usage: ChatUsage
    countersign: ChatRun


class OpenAiModel(BaseModel):
    id: str = Field(description="An agent's slug.")
    object: Literal["model"]
    created: int = Field(description="When its current version was published.")
    owned_by: str


class OpenAiModels(BaseModel):
    object: Literal["list"]
    data: list[OpenAiModel]


class OpenAiProblem(BaseModel):
    message: str
    type: str
    param: str | None
    code: str


class OpenAiError(BaseModel):
    error: OpenAiProblem
