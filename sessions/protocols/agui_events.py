"""A run's events as AG-UI events."""

from collections.abc import Iterator
from enum import IntEnum
from typing import Any, NamedTuple

from django.conf import settings
from django.urls import reverse

from config.core import exact_json
from mcp_servers.oauth.grants import server_asked_for
from sessions.approvals.cases import shared_parts
from sessions.engine.events import (
    AnswerDropped,
    BlockAdded,
    Event,
    Progress,
    RunState,
    StoredBlock,
    Words,
)
from sessions.engine.planning import PROPOSE_PLAN
from sessions.models import Block, Run, ToolCall
from sessions.protocols.addresses import page_of

AguiEvent = dict[str, Any]

_DECISION = {
    "type": "object",
    "properties": {"approved": {"type": "boolean"}, "reason": {"type": "string"}},
    "required": ["approved"],
}
_OUTCOME = {
    "type": "object",
    "properties": {"happened": {"type": "boolean"}, "note": {"type": "string"}},
    "required": ["happened", "note"],
}


class Stage(IntEnum):
    """The order of the events of one block."""

    RUN = 0
    REASONING_START = 1
    REASONING = 2
    REASONING_END = 3
    TEXT_START = 4
    TEXT = 5
    TEXT_END = 6
    CALLS = 7


class Position(NamedTuple):
    """Where an event stands in its run. The same in every process, live or read from blocks."""

    block: int
    stage: int
    offset: int
    tag: str
    """Which answer it is part of: one that was dropped and its successor share a block number."""


Placed = tuple[Position | None, AguiEvent]
"""An event that is not stored has no position."""


def frame(event: AguiEvent) -> bytes:
    return b"data: %b\n\n" % exact_json.encode(event)


class Translator:
    def __init__(self, thread_id: str, run_id: str) -> None:
        self._ids = {"threadId": thread_id, "runId": run_id}
        self._block = 1
        self._in_reasoning = self._in_text = False
        self._result: Any = None

    def opening(self) -> Placed:
        return Position(0, Stage.RUN, 0, "start"), {"type": "RUN_STARTED", **self._ids}

    def frames(self, events: list[Event]) -> bytes:
        return b"".join([frame(event) for _position, event in self.translate(events)])

    def translate(self, events: list[Event]) -> Iterator[Placed]:
        for event in events:
            if isinstance(event, Words):
                yield from self._words(event)
            elif isinstance(event, BlockAdded):
                yield from self._finish_block(event)
                self._block += 1
            elif isinstance(event, AnswerDropped):
                yield from self._close(event.message_id)
                value = {"messageId": event.message_id}
                dropped = {"type": "CUSTOM", "name": "answer_dropped", "value": value}
                yield self._at(Stage.CALLS, 0, event.message_id), dropped
            elif isinstance(event, Progress):
                yield None, _progress(event)
            elif event.status != Run.Status.RUNNING:
                yield Position(self._block, Stage.RUN, 0, event.status), self._ending(event)

    def _at(self, stage: Stage, offset: int, message_id: str) -> Position:
        return Position(self._block, stage, offset, message_id[-8:])

    def _words(self, words: Words) -> Iterator[Placed]:
        message_id = words.message_id
        if words.reasoning:
            thought = {"messageId": f"reasoning-{message_id}"}
            if not self._in_reasoning:
                self._in_reasoning = True
                start = {"type": "REASONING_MESSAGE_START", **thought, "role": "reasoning"}
                span = {"type": "REASONING_START", **thought}
                yield self._at(Stage.REASONING_START, 0, message_id), span
                yield self._at(Stage.REASONING_START, 1, message_id), start
            end = words.reasoning_offset + len(words.reasoning)
            content = {"type": "REASONING_MESSAGE_CONTENT", **thought, "delta": words.reasoning}
            yield self._at(Stage.REASONING, end, message_id), content
        if words.text:
            yield from self._close_reasoning(message_id)
            if not self._in_text:
                self._in_text = True
                start = {"type": "TEXT_MESSAGE_START", "messageId": message_id, "role": "assistant"}
                yield self._at(Stage.TEXT_START, 0, message_id), start
            content = {"type": "TEXT_MESSAGE_CONTENT", "messageId": message_id, "delta": words.text}
            yield self._at(Stage.TEXT, words.text_offset + len(words.text), message_id), content

    def _close_reasoning(self, message_id: str) -> Iterator[Placed]:
        if self._in_reasoning:
            self._in_reasoning = False
            for offset, kind in enumerate(["REASONING_MESSAGE_END", "REASONING_END"]):
                event = {"type": kind, "messageId": f"reasoning-{message_id}"}
                yield self._at(Stage.REASONING_END, offset, message_id), event

    def _close(self, message_id: str) -> Iterator[Placed]:
        yield from self._close_reasoning(message_id)
        if self._in_text:
            self._in_text = False
            end = {"type": "TEXT_MESSAGE_END", "messageId": message_id}
            yield self._at(Stage.TEXT_END, 0, message_id), end

    def _finish_block(self, added: BlockAdded) -> Iterator[Placed]:
        block = added.block
        if block.kind == Block.Kind.ASSISTANT:
            yield from self._close(block.message_id)
            if block.data and block.data.get("is_json"):
                self._result = exact_json.loads(block.text)
        for offset, event in enumerate([*_call_events(block), *added.shown]):
            yield self._at(Stage.CALLS, offset, block.message_id), event

    def _ending(self, state: RunState) -> AguiEvent:
        if state.status == Run.Status.FAILED:
            return {"type": "RUN_ERROR", "message": state.error, "code": "run_failed"}
        outcome: dict[str, Any] = {"type": "success"}
        if state.status == Run.Status.CANCELLED:
            outcome = {"type": "cancelled"}
        elif state.status == Run.Status.WAITING:
            outcome = {"type": "interrupt", "interrupts": list(map(interrupt_of, state.open_calls))}
        result = {} if self._result is None else {"result": self._result}
        return {"type": "RUN_FINISHED", **self._ids, "outcome": outcome, **result}


def _call_events(block: StoredBlock) -> Iterator[AguiEvent]:
    if block.kind == Block.Kind.TOOL:
        yield {
            "type": "TOOL_CALL_RESULT",
            "messageId": block.message_id,
            "toolCallId": block.data["call"],
            "content": block.text,
        }
        if block.data.get("state") == ToolCall.State.FAILED and (
            server := server_asked_for(block.text)
        ):
            # Not the text's own address: a tool's error could end the same way.
            url = settings.PUBLIC_URL + reverse("connect", args=[server])
            value = {"toolCallId": block.data["call"], "server": server, "url": url}
            yield {"type": "CUSTOM", "name": "connection_required", "value": value}
    for call in block.data.get("calls", ()) if block.data else ():
        of_call = {"toolCallId": call["id"]}
        name = {"toolCallName": call["name"], "parentMessageId": block.message_id}
        yield {"type": "TOOL_CALL_START", **of_call, **name}
        yield {"type": "TOOL_CALL_ARGS", **of_call, "delta": call["arguments"]}
        yield {"type": "TOOL_CALL_END", **of_call}


def _progress(report: Progress) -> AguiEvent:
    value = {"toolCallId": report.call_id, "progress": report.done, "message": report.message}
    return {"type": "CUSTOM", "name": "tool_progress", "value": {**value, "total": report.total}}


def interrupt_of(call: ToolCall) -> dict[str, Any]:
    interrupt = {"id": str(call.pk), "toolCallId": str(call.pk)}
    if call.state == ToolCall.State.RUNNING:
        message = f"Rows of this batch wait for a person: {page_of(call, settings.PUBLIC_URL)}"
        return {**interrupt, "reason": "batch", "message": message, "responseSchema": _DECISION}
    if call.state == ToolCall.State.UNKNOWN:
        message = f"The outcome of {call.tool} is unknown. {call.explanation}"
        return {
            **interrupt,
            "reason": "unknown_outcome",
            "message": message,
            "responseSchema": _OUTCOME,
        }
    assert call.expires_at
    # The client has had no events for a sub-agent's call, so it gets what is to be approved here.
    about = {"tool": call.tool, "arguments": call.arguments}
    if call.facts:
        about |= {"facts": call.facts, "changedFacts": call.changed_facts_token}
    if call.earlier_cases:
        about["earlierCases"] = shared_parts(call.earlier_cases)
    return {
        **interrupt,
        "reason": "result_review"
        if call.review
        else "plan"
        if call.tool == PROPOSE_PLAN
        else "tool_call",
        "message": call.reason,
        "responseSchema": _DECISION,
        "expiresAt": call.expires_at.isoformat(),
        "metadata": about,
    }
