"""What Anthropic's and Gemini's exchanges share. Import it only after `load_litellm`."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Any

import msgspec
from litellm import utils
from litellm.litellm_core_utils.get_llm_provider_logic import get_llm_provider

from agents.llm.endpoint import ModelEndpoint
from agents.llm.event_stream import EventReader
from agents.llm.failures import ModelFailure
from agents.llm.litellm_transport import SWITCHES, broke_off, parameters_for
from agents.llm.wire import Choice, Chunk, Delta, ModelRequest, Usage
from config.core import exact_json

Json = dict[str, Any]

_decode_event = msgspec.json.Decoder(Json).decode


class Exchange(ABC):
    """One request in a provider's own format, and its answer read into chunks."""

    url: str
    headers: dict[str, str]
    body: Any
    parser: Any

    def __init__(self, endpoint: ModelEndpoint) -> None:
        self.endpoint = endpoint
        self.model, _provider = _resolved(endpoint.provider, endpoint.model)
        self.settings: Json = {
            **SWITCHES,
            "custom_llm_provider": endpoint.provider,
            "api_base": endpoint.api_base or None,
        }
        self.finish_reason: str | None = None
        self.has_begun = False
        self.awaits_continuation = False
        self._is_mended = False
        self._counted: Any = None

    @classmethod
    def suits(cls, endpoint: ModelEndpoint) -> bool:
        """LiteLLM can be set up to sign in without a key, or to send all through its proxy."""
        _model, provider = _resolved(endpoint.provider, endpoint.model)
        return provider == endpoint.provider and bool(cls.key_of(endpoint))

    @staticmethod
    @abstractmethod
    def key_of(endpoint: ModelEndpoint) -> str | None: ...

    @abstractmethod
    async def translate(self, messages: list[Any], parameters: Json) -> None:
        """Set the URL, the headers, the body and the parser."""

    @abstractmethod
    def mended_body(self, refusal: str) -> Any:
        """Another body to send, after a refusal that `acompletion` gets round. Else None."""

    @abstractmethod
    def words_in(self, event: Any) -> Json | None:
        """The part that holds the `text`, if the event brings only more of the answer's words."""

    def go_on(self) -> bool:
        """Whether the answer goes on in the reply to another request."""
        return False

    def decode(self, event: bytes) -> Json:
        return _decode_event(event)

    def finish_reason_in(self, piece: Any) -> str | None:
        return piece.choices[0].finish_reason

    def delta_in(self, piece: Any) -> Delta:
        return msgspec.convert(piece.choices[0].delta.model_dump(), Delta)

    async def prepare(self, request: ModelRequest) -> None:
        endpoint = self.endpoint
        # LiteLLM edits what it is given, so both come as fresh copies, by way of JSON.
        messages = msgspec.json.decode(exact_json.encode(request.messages_for(endpoint)))
        given = msgspec.json.encode({**parameters_for(endpoint, request), "tools": request.tools})
        parameters = msgspec.json.decode(_translated(endpoint.provider, self.model, given))
        await self.translate(utils.validate_and_fix_openai_messages(messages), parameters)

    def begin(self) -> tuple[str, dict[str, str], bytes]:
        self._events = EventReader(self.decode)
        return self.url, self.headers, json.dumps(self.body).encode()

    def mend(self, failure: ModelFailure) -> bool:
        """Whether the request has been changed, to be sent once more."""
        if failure.status != 400 or self.has_begun or self._is_mended:
            return False
        if mended := self.mended_body(str(failure)):
            self.body, self._is_mended = mended, True
        return self._is_mended

    def read(self, data: bytes) -> list[Chunk]:
        return self._chunks_of(self._events.read(data))

    def end(self) -> list[Chunk]:
        return self._chunks_of(self._events.end())

    def usage(self) -> Usage | None:
        is_counted = self._counted and self._counted.prompt_tokens
        return msgspec.convert(self._counted.model_dump(), Usage) if is_counted else None

    def _chunks_of(self, events: list[Any]) -> list[Chunk]:
        chunks: list[Chunk] = []
        try:
            for event in self._joined(events):
                if error := (event.error if isinstance(event, Chunk) else event.get("error")):
                    return [*chunks, Chunk(error=error)]
                if isinstance(event, dict) and (delta := self.take_in(event)):
                    chunks.append(Chunk([Choice(delta)]))
            # Counts before the end are partial: a cut answer has none, and is estimated.
            if self.finish_reason and events:
                chunks.append(Chunk([Choice(finish_reason=self.finish_reason)], self.usage()))
        except Exception as error:
            raise broke_off(error) from error
        return chunks

    def _joined(self, events: list[Any]) -> Iterator[Any]:
        """Words that came in one read become one event: the parser's cost is for each event."""
        said: list[str] = []
        latest: Json = {}
        parts = pairwise([*map(self.words_in, events), None])
        for event, (part, next_part) in zip(events, parts, strict=True):
            if not part:
                yield event
                continue
            said.append(part["text"])
            latest.update(event)
            if not next_part:
                part["text"] = "".join(said)
                yield latest
                said, latest = [], {}

    def take_in(self, event: Json) -> Delta | None:
        piece = self.parser.chunk_parser(event)
        self.awaits_continuation = False
        if counted := getattr(piece, "usage", None):
            self._counted, self.has_begun = counted, True
        if not piece.choices:
            return None
        self.finish_reason = self.finish_reason_in(piece) or self.finish_reason
        delta = self.delta_in(piece)
        if self.finish_reason or delta.content or delta.tool_calls or delta.reasoning_content:
            self.has_begun = True
        return delta


@lru_cache(maxsize=64)
def _resolved(provider: str, model: str) -> tuple[str, str]:
    """The model and its provider. A name such as `claude-sonnet-latest` is LiteLLM's own alias."""
    return get_llm_provider(f"{provider}/{model}")[:2]


@lru_cache(maxsize=64)
def _translated(provider: str, model: str, given: bytes) -> bytes:
    """Tools and options stay the same from turn to turn, and are dear to translate."""
    parameters = msgspec.json.decode(given)
    parameters["thinking"] = utils.validate_and_fix_thinking_param(parameters.get("thinking"))
    translated = utils.get_optional_params(
        model=model, custom_llm_provider=provider, drop_params=True, **parameters
    )
    return msgspec.json.encode(translated)


def warm_up(provider: str) -> None:
    """LiteLLM imports more with its first translation, which must not hold up the streams."""
    _translated(provider, "any", b"{}")
