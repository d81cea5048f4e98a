"""Putting a streamed answer back together."""

from dataclasses import dataclass, field
from typing import Any

from agents.llm.wire import END_OF_STREAM, CallPiece, Chunk, ModelFailure, Usage, error_text


@dataclass(slots=True)
class ProposedCall:
    index: int | None
    provider_id: str = ""
    name: str = ""
    pieces: list[str] = field(default_factory=list)
    extra_content: Any = None
    """Opaque, and the provider wants it back unchanged."""

    @property
    def arguments(self) -> str:
        return "".join(self.pieces)


@dataclass(slots=True)
class Answer:
    text_pieces: list[str] = field(default_factory=list)
    reasoning_pieces: list[str] = field(default_factory=list)
    wants_reasoning_back: bool = False
    calls: list[ProposedCall] = field(default_factory=list)
    finish_reason: str | None = None
    usage: Usage = field(default_factory=Usage)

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
                why = error_text(chunk.error) or "no reason given"
                raise ModelFailure(f"it broke off with an error ({why})", passing=True)
            if chunk.usage:
                self.usage = chunk.usage
            if not chunk.choices:
                continue
            choice = chunk.choices[0]
            if choice.finish_reason and not (chunk is END_OF_STREAM and self.finish_reason):
                self.finish_reason = choice.finish_reason
            if delta := choice.delta:
                if text := delta.content or delta.refusal:
                    self.text_pieces.append(text)
                if reasoning := delta.reasoning_content or delta.reasoning:
                    self.reasoning_pieces.append(reasoning)
                    self.wants_reasoning_back = bool(delta.reasoning_content)
                for piece in delta.tool_calls or ():
                    self._add_to_call(piece)
        return (
            "".join(self.reasoning_pieces[reasoning_from:]),
            "".join(self.text_pieces[text_from:]),
        )

    def _add_to_call(self, piece: CallPiece) -> None:
        call = self._call_continued_by(piece)
        if call is None:
            self.calls.append(call := ProposedCall(piece.index))
        call.provider_id = call.provider_id or piece.id or ""
        call.extra_content = piece.extra_content or call.extra_content
        if piece.function:
            call.name = call.name or piece.function.name or ""
            call.pieces.append(piece.function.arguments or "")

    def _call_continued_by(self, piece: CallPiece) -> ProposedCall | None:
        """Providers leave out the index, the id or both, or give every call the index 0."""
        candidates = [call for call in reversed(self.calls) if piece.index in (None, call.index)]
        has_name = bool(piece.function and piece.function.name)
        if piece.id:
            same = next((call for call in candidates if call.provider_id in ("", piece.id)), None)
            if same or has_name:
                return same
        elif piece.index is None and has_name:
            return None
        return candidates[0] if candidates else None
