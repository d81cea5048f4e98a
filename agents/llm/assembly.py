"""Putting a streamed answer back together."""

from dataclasses import dataclass, field
from typing import Any

from agents.llm.failures import ModelFailure
from agents.llm.wire import END_OF_STREAM, CallPiece, Chunk, Delta, Part, Usage
from config.core import exact_json

AT_TOKEN_LIMIT = {"length", "max_tokens", "model_length"}
WHOLE = {
    *("stop", "tool_calls", "function_call", "tool_call", "tool_use"),
    *("end_turn", "stop_sequence", "eos", "eos_token", "complete"),
}
"""Any other reason, such as `abort` or `insufficient_system_resource`, is of a cut answer."""

_STREAMED_KEYS = ("thinking", "text", "summary")
_PLACEHOLDER = ["{}"]
"""Some servers open a call with empty arguments, and then stream the real ones."""


@dataclass(slots=True)
class ProposedCall:
    index: int | None
    provider_id: str = ""
    name: str = ""
    pieces: list[str] = field(default_factory=list)
    echo: dict[str, Any] = field(default_factory=dict)
    """Opaque fields that the provider wants back unchanged."""

    @property
    def arguments(self) -> str:
        return "".join(self.pieces)


@dataclass(slots=True)
class Answer:
    text_pieces: list[str] = field(default_factory=list)
    reasoning_pieces: list[str] = field(default_factory=list)
    wants_reasoning_back: bool = False
    echo: dict[str, Any] = field(default_factory=dict)
    """Opaque fields that the provider wants back unchanged."""
    calls: list[ProposedCall] = field(default_factory=list)
    finish_reason: str | None = None
    usage: Usage = field(default_factory=Usage)
    progress: int = 0
    """Grows with every token, and with no keep-alive."""
    first_token_ms: int | None = None

    @property
    def text(self) -> str:
        return "".join(self.text_pieces)

    @property
    def reasoning(self) -> str:
        return "".join(self.reasoning_pieces)

    def add(self, chunks: list[Chunk]) -> tuple[str, str]:
        """Take in chunks, and return the reasoning and the text that they add."""
        reasoning_from, text_from = len(self.reasoning_pieces), len(self.text_pieces)
        for chunk in chunks:
            if chunk.error:
                raise ModelFailure.from_stream(chunk.error)
            if chunk.usage:
                self.usage = chunk.usage
            if chunk.choices:
                choice = chunk.choices[0]
                if choice.finish_reason and choice.finish_reason != "null":
                    self._finish(choice.finish_reason.lower())
                if choice.delta:
                    self._add_delta(choice.delta)
            elif chunk.message and isinstance(chunk.message, str):
                raise ModelFailure.from_stream({"message": chunk.message, "code": chunk.code})
            # Gateways also close a stream like this when their own source has broken off.
            elif chunk is END_OF_STREAM and all(map(_has_whole_arguments, self.calls)):
                self.finish_reason = self.finish_reason or "stop"
        reasoning, text = self.reasoning_pieces[reasoning_from:], self.text_pieces[text_from:]
        self.progress += len(reasoning) + len(text)
        return "".join(reasoning), "".join(text)

    def drop_repeated_calls(self) -> None:
        """Some gateways send a call twice. Without an id, two equal calls may both be meant."""
        kept: dict[object, ProposedCall] = {}
        for position, call in enumerate(self.calls):
            key = (call.provider_id or position, call.index, call.name, call.arguments)
            kept.setdefault(key, call).echo.update(call.echo)
        self.calls = list(kept.values())

    def _finish(self, reason: str) -> None:
        if self.finish_reason is None or self.finish_reason in WHOLE:
            self.finish_reason = reason

    def _add_delta(self, delta: Delta) -> None:
        if isinstance(content := delta.content or delta.refusal, str):
            if content:
                self.text_pieces.append(content)
        elif content:
            self.text_pieces += [part.text for part in content if part.text]
            self.reasoning_pieces += filter(None, map(_thinking_in, content))
        if reasoning := delta.reasoning_content or delta.reasoning:
            self.reasoning_pieces.append(reasoning)
            self.wants_reasoning_back = bool(delta.reasoning_content)
        for piece in delta.tool_calls or ():
            self._add_to_call(piece)
        if delta.thinking_blocks:
            self._add_blocks("thinking_blocks", delta.thinking_blocks)
        if delta.reasoning_details:
            self._add_blocks("reasoning_details", delta.reasoning_details)
        if delta.extra_content:
            self.echo["extra_content"] = delta.extra_content
        if (fields := delta.provider_specific_fields) and fields.get("thought_signatures"):
            kept = self.echo.setdefault("provider_specific_fields", {"thought_signatures": []})
            kept["thought_signatures"] += fields["thought_signatures"]

    def _add_blocks(self, name: str, pieces: list[dict[str, Any]]) -> None:
        """A block of reasoning comes in pieces, and its signature holds for the whole of it."""
        blocks = self.echo.setdefault(name, [])
        for piece in pieces:
            self.progress += 1
            if not (blocks and _continues(blocks[-1], piece)):
                blocks.append(dict(piece))
                continue
            for key, value in piece.items():
                if key in _STREAMED_KEYS and isinstance(value, str):
                    blocks[-1][key] = f"{blocks[-1].get(key) or ''}{value}"
                elif value:
                    blocks[-1][key] = value

    def _add_to_call(self, piece: CallPiece) -> None:
        call = self._call_continued_by(piece)
        if call is None:
            self.calls.append(call := ProposedCall(piece.index))
            self.progress += 1
        call.provider_id = call.provider_id or piece.id or ""
        if piece.extra_content is not None:
            call.echo["extra_content"] = piece.extra_content
        if piece.provider_specific_fields:
            call.echo["provider_specific_fields"] = piece.provider_specific_fields
        if piece.function:
            call.name = call.name or piece.function.name or ""
            if given := piece.function.arguments:
                text = given if isinstance(given, str) else exact_json.dumps(given)
                if call.pieces == _PLACEHOLDER and not text.isspace():
                    call.pieces.clear()
                call.pieces.append(text)
                self.progress += 1

    def _call_continued_by(self, piece: CallPiece) -> ProposedCall | None:
        """Providers leave out the index, the id or both, or give every call the index 0."""
        candidates = [call for call in reversed(self.calls) if piece.index in (None, call.index)]
        function = piece.function
        has_name = bool(function and function.name)
        if piece.id:
            same = next((call for call in candidates if call.provider_id in ("", piece.id)), None)
            if not same and has_name:
                return None
            if same and function and same.pieces == _PLACEHOLDER and same.name == function.name:
                return same
            candidates = [same] if same else candidates
        elif piece.index is None and has_name:
            return None
        if not candidates:
            return None
        # Others repeat the name in every piece, so a name alone begins no new call.
        begins_anew = function and has_name and str(function.arguments).lstrip().startswith("{")
        return None if begins_anew and _has_whole_arguments(candidates[0]) else candidates[0]


def _has_whole_arguments(call: ProposedCall) -> bool:
    try:
        exact_json.loads(call.arguments)
    except ValueError:
        return False
    return True


def _thinking_in(part: Part) -> str:
    thinking = part.thinking
    return thinking if isinstance(thinking, str) else "".join(inner.text for inner in thinking)


def _continues(block: dict[str, Any], piece: dict[str, Any]) -> bool:
    is_same = all(block.get(key) == piece.get(key) for key in ("type", "index"))
    return is_same and not (block.get("signature") or block.get("data") or piece.get("data"))
