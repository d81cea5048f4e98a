"""From the bytes of a server-sent event stream to chunks."""

import codecs
from collections.abc import Callable
from typing import Generic, TypeVar

import msgspec

from agents.llm.failures import Fault, ModelFailure, error_in
from agents.llm.wire import END_OF_STREAM, Chunk
from config.core import exact_json

MAX_LINE_BYTES = 8 * 1024 * 1024
HEAD_BYTES = 65536
KEEP_ALIVES = {b"ping", b"keep-alive", b"keepalive", b"heartbeat"}
"""Any other bare text may tell of an error."""

Event = TypeVar("Event")

decode_chunk = msgspec.json.Decoder(Chunk).decode
_Undecodable = (ValueError, RecursionError, msgspec.DecodeError)


class EventReader(Generic[Event]):
    """Gives what `decode` makes of each event, and a chunk for the end or an error."""

    def __init__(self, decode: Callable[[bytes], Event]) -> None:
        self._decode = decode
        self._rest = b""
        self._lines_of_event: list[bytes] = []
        self._has_failed = False
        self._head: bytes | None = b""
        """The body's beginning, kept until it proves to be a stream."""

    def read(self, data: bytes) -> list[Event | Chunk]:
        data = self._rest + data
        if self._head is not None:
            self._head = (self._head + data[len(self._rest) :])[:HEAD_BYTES]
            data = data.removeprefix(codecs.BOM_UTF8)
        lines = data.splitlines(keepends=True)
        # A last CR is held back too: its LF may come with the next read.
        self._rest = lines.pop() if lines and not lines[-1].endswith(b"\n") else b""
        if len(self._rest) > MAX_LINE_BYTES:
            raise ModelFailure("its answer is too large")
        chunks: list[Event | Chunk] = []
        for line in lines:
            if line.startswith(b"data:"):
                self._head = None
                if not (event := line[5:].strip()):
                    continue
                if not self._lines_of_event:
                    try:
                        chunks.append(END_OF_STREAM if event == b"[DONE]" else self._decode(event))
                        continue
                    except _Undecodable:
                        if event.lower() in KEEP_ALIVES:
                            continue
                # An event may go on over several lines.
                self._lines_of_event.append(event)
            elif line.isspace():
                if self._lines_of_event:
                    chunks.append(self._long_event())
            elif line.startswith(b"event:") and line[6:].strip() == b"error":
                # With a line open, its data is gathered and not taken for a chunk.
                self._has_failed = True
                self._lines_of_event.append(b"")
        return chunks

    def end(self) -> list[Event | Chunk]:
        chunks = self.read(b"\n\n\n")
        head = (self._head or b"").removeprefix(codecs.BOM_UTF8).strip()
        if head and not head.startswith((b":", b"event:", b"id:", b"retry:")):
            raise ModelFailure(_not_a_stream(head))
        return chunks

    def _long_event(self) -> Event | Chunk:
        lines, self._lines_of_event = self._lines_of_event, []
        if self._has_failed:
            return Chunk(error={"error": _error_of(b"\n".join(lines).strip())})
        try:
            return self._decode(b"\n".join(lines))
        except _Undecodable as error:
            raise ModelFailure("its answer was cut off or is malformed", Fault.PASSING) from error


def _error_of(data: bytes) -> object:
    try:
        return exact_json.loads(data)
    except _Undecodable:
        return data.decode(errors="replace")


def _not_a_stream(head: bytes) -> str:
    if head.startswith(b"<"):
        return "its address answers with a web page, not with a model's stream"
    if head.startswith((b"{", b"[")):
        detail = error_in(head)
        return "it answered with plain JSON, not with a stream" + (f" ({detail})" if detail else "")
    return "its address answers with something else than a model's stream"
