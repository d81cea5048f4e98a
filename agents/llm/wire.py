"""What both transports take and yield: OpenAI's chat format."""

from dataclasses import dataclass
from typing import Any

import msgspec

from agents.snapshot import ModelChoice

RETRY_STATUSES = {408, 429, 500, 502, 503, 504, 529}


@dataclass(frozen=True, slots=True)
class ModelRequest:
    messages: list[dict[str, Any]]
    tools: msgspec.Raw | None
    choice: ModelChoice

    def sampling(self) -> dict[str, float]:
        stated = {"temperature": self.choice.temperature, "top_p": self.choice.top_p}
        return {name: float(value) for name, value in stated.items() if value is not None}


class ModelFailure(Exception):
    """Its message completes “The model X failed: …”."""

    def __init__(
        self,
        why: str,
        *,
        passing: bool = False,
        retry_after: float | None = None,
        status: int | None = None,
    ) -> None:
        super().__init__(why)
        self.passing = passing
        self.retry_after = retry_after
        self.status = status

    @property
    def refused_the_content(self) -> bool:
        return self.status in (400, 413, 422)

    @classmethod
    def from_status(cls, status: int, detail: str, retry_after: str | None) -> "ModelFailure":
        if status in (401, 403):
            # Providers quote part of the key in this answer.
            return cls(f"it refused the API key (HTTP {status})")
        wait = float(retry_after) if retry_after and retry_after.isdecimal() else None
        why = f"it answered HTTP {status}" + (f" ({detail})" if detail else "")
        return cls(why, passing=status in RETRY_STATUSES, retry_after=wait, status=status)


class FunctionPiece(msgspec.Struct, gc=False):
    name: str | None = None
    arguments: str | None = None


class CallPiece(msgspec.Struct):
    index: int | None = None
    id: str | None = None
    function: FunctionPiece | None = None
    extra_content: Any = None


class Delta(msgspec.Struct):
    content: str | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    tool_calls: list[CallPiece] | None = None


class Choice(msgspec.Struct):
    delta: Delta | None = None
    finish_reason: str | None = None


class PromptDetails(msgspec.Struct):
    cached_tokens: int | None = None


class Usage(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: PromptDetails | None = None


class Chunk(msgspec.Struct):
    choices: list[Choice] | None = None
    usage: Usage | None = None
    error: Any = None


END_OF_STREAM = Chunk(choices=[Choice(finish_reason="end_of_stream")])


def error_text(error: Any) -> str:
    while isinstance(error, dict | list) and error:
        error = error[0] if isinstance(error, list) else error.get("error") or error.get("message")
    return error if isinstance(error, str) else ""
