"""What all transports take and yield: OpenAI's chat format."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import msgspec

from agents.snapshot import ModelChoice

if TYPE_CHECKING:
    from agents.llm.endpoint import ModelEndpoint

Message = dict[str, Any]

MAX_TOKEN_COUNT = 10**9


@dataclass(frozen=True, slots=True)
class ModelRequest:
    messages: list[Message]
    tools: msgspec.Raw | None
    choice: ModelChoice

    def messages_for(self, endpoint: "ModelEndpoint") -> list[Message]:
        """With marks for the cache: after the instructions, and after all that is known so far."""
        if not endpoint.marks_cache:
            return self.messages
        ends = (0, len(self.messages) - 1)
        return [_marked(m) if index in ends else m for index, m in enumerate(self.messages)]

    def options_for(self, endpoint: "ModelEndpoint") -> dict[str, Any]:
        stated = {"temperature": self.choice.temperature, "top_p": self.choice.top_p}
        options: dict[str, Any] = {k: float(v) for k, v in stated.items() if v is not None}
        if self.tools and not endpoint.parallel_tool_calls:
            options["parallel_tool_calls"] = False
        if self.tools and endpoint.must_call_a_tool and self._begins_an_exchange():
            options["tool_choice"] = "required"
        return options

    def _begins_an_exchange(self) -> bool:
        """A model that had to call a tool in every step could never answer."""
        return self.messages[-1]["role"] == "user" and not isinstance(self.messages[-1], Reminder)


class Reminder(dict[str, Any]):
    """A message in the user's role that is ours: it goes on with the user's last request."""


def _marked(message: Message) -> Message:
    content = message["content"]
    if not content:
        return message
    *rest, last = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return {**message, "content": [*rest, {**last, "cache_control": {"type": "ephemeral"}}]}


class FunctionPiece(msgspec.Struct, gc=False):
    name: str | None = None
    arguments: str | dict[str, msgspec.Raw] | None = None
    """Some servers send an object. Its values stay raw, so that no digit is lost."""


class CallPiece(msgspec.Struct):
    index: int | None = None
    id: str | None = None
    function: FunctionPiece | None = None
    extra_content: Any = None
    provider_specific_fields: dict[str, Any] | None = None


class Part(msgspec.Struct):
    text: str = ""
    thinking: "str | list[Part]" = ""


class Delta(msgspec.Struct):
    content: str | list[Part] | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    tool_calls: list[CallPiece] | None = None
    thinking_blocks: list[dict[str, Any]] | None = None
    reasoning_details: list[dict[str, Any]] | None = None
    extra_content: Any = None
    provider_specific_fields: dict[str, Any] | None = None


class Choice(msgspec.Struct):
    delta: Delta | None = None
    finish_reason: str | None = None


if TYPE_CHECKING:
    Count = int | None
else:
    Count = Any  # An odd count must not fail a good answer: `_count` makes it fit.


def _count(given: object) -> int | None:
    if isinstance(given, bool) or not isinstance(given, int | float):
        return None
    return int(given) if 0 <= given <= MAX_TOKEN_COUNT and given % 1 == 0 else None


class PromptDetails(msgspec.Struct):
    cached_tokens: Count = None
    cache_write_tokens: Count = None
    cache_creation_tokens: Count = None

    def __post_init__(self) -> None:
        self.cached_tokens = _count(self.cached_tokens)
        self.cache_write_tokens = _count(self.cache_write_tokens)
        self.cache_creation_tokens = _count(self.cache_creation_tokens)


class Usage(msgspec.Struct):
    prompt_tokens: Count = None
    """Cached ones included."""
    completion_tokens: Count = None
    prompt_tokens_details: PromptDetails | None = None
    prompt_cache_hit_tokens: Count = None

    def __post_init__(self) -> None:
        self.prompt_tokens = _count(self.prompt_tokens)
        self.completion_tokens = _count(self.completion_tokens)
        self.prompt_cache_hit_tokens = _count(self.prompt_cache_hit_tokens)

    @property
    def cached_tokens(self) -> int | None:
        details = self.prompt_tokens_details
        is_detailed = details and details.cached_tokens is not None
        return details.cached_tokens if details and is_detailed else self.prompt_cache_hit_tokens

    @property
    def cache_write_tokens(self) -> int | None:
        details = self.prompt_tokens_details
        return details.cache_write_tokens or details.cache_creation_tokens if details else None


class Chunk(msgspec.Struct):
    choices: list[Choice] | None = None
    usage: Usage | None = None
    error: Any = None
    message: Any = None
    """With `code`, an error that is not wrapped in `error`. It comes without choices."""
    code: Any = None


END_OF_STREAM = Chunk()
