"""A run as an A2A task, and its events as that task's updates."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any

from a2a import types
from a2a.helpers.proto_helpers import new_data_part
from django.utils import timezone
from django.utils.translation import gettext as _

from config.core import exact_json
from sessions.engine.events import BlockAdded, Event, RunState, StoredBlock, Words
from sessions.files.attaching import files_of
from sessions.models import Block, Run, ToolCall
from sessions.protocols.addresses import page_of
from sessions.protocols.agui_events import interrupt_of

ANSWER = "answer"
"""The id of a task's one artifact."""
STATES: dict[str, Any] = {
    Run.Status.RUNNING: types.TaskState.TASK_STATE_WORKING,
    Run.Status.WAITING: types.TaskState.TASK_STATE_INPUT_REQUIRED,
    Run.Status.COMPLETED: types.TaskState.TASK_STATE_COMPLETED,
    Run.Status.FAILED: types.TaskState.TASK_STATE_FAILED,
    Run.Status.CANCELLED: types.TaskState.TASK_STATE_CANCELED,
}

Update = types.TaskStatusUpdateEvent | types.TaskArtifactUpdateEvent


class Translator:
    def __init__(self, task_id: str, context_id: str, origin: str) -> None:
        self._origin = origin
        self._ids: dict[str, Any] = {"task_id": task_id, "context_id": context_id}

    def task(self, state: RunState, blocks: Sequence[StoredBlock], at: datetime) -> types.Task:
        said = [b for b in blocks if b.kind in (Block.Kind.USER, Block.Kind.ASSISTANT)]
        artifacts = []
        if state.status == Run.Status.COMPLETED:
            artifacts = [_whole_answer(said.pop())]
        return types.Task(
            id=self._ids["task_id"],
            context_id=self._ids["context_id"],
            status=self._status(state, at),
            artifacts=artifacts,
            history=[self._said(block) for block in said if block.text or files_of(block.data)],
        )

    def updates(self, events: list[Event]) -> Iterator[Update]:
        """Each answer replaces the artifact, so what is left is the last: not what the agent
        said before a call, nor what a crash cut short."""
        for event in events:
            if isinstance(event, Words) and event.text:
                artifact = _artifact(types.Part(text=event.text))
                is_more = event.text_offset > 0
                yield types.TaskArtifactUpdateEvent(**self._ids, artifact=artifact, append=is_more)
            elif isinstance(event, BlockAdded) and event.block.kind == Block.Kind.ASSISTANT:
                yield self._after(event.block)
            elif isinstance(event, RunState):
                status = self._status(event, timezone.now())
                yield types.TaskStatusUpdateEvent(**self._ids, status=status)

    def _after(self, block: StoredBlock) -> Update:
        if calls := (block.data or {}).get("calls"):
            status = self._status(RunState(Run.Status.RUNNING), timezone.now())
            tools = {"tools": [call["tool"] for call in calls]}
            return types.TaskStatusUpdateEvent(**self._ids, status=status, metadata=tools)
        # Empty: a client that joins every chunk would otherwise have the answer twice.
        end = _artifact(types.Part(text=""))
        return types.TaskArtifactUpdateEvent(
            **self._ids, artifact=end, append=True, last_chunk=True
        )

    def _status(self, state: RunState, at: datetime) -> types.TaskStatus:
        status = types.TaskStatus(state=STATES[state.status], timestamp=at)
        if state.status == Run.Status.WAITING:
            status.message.CopyFrom(self._question(state.open_calls))
        elif state.status == Run.Status.FAILED:
            message_id = f"failed-{self._ids['task_id']}"
            status.message.CopyFrom(self._from_agent(message_id, [types.Part(text=state.error)]))
        return status

    def _question(self, calls: Sequence[ToolCall]) -> types.Message:
        interrupts = [{**interrupt_of(call), "url": page_of(call, self._origin)} for call in calls]
        lines = [
            _("This task waits for a person. Text approves nothing: use a link, or a data part."),
            *(f"- {call.tool}: {page_of(call, self._origin)}" for call in calls),
        ]
        parts = [new_data_part(_numbers_as_text(interrupt)) for interrupt in interrupts]
        message_id = f"waiting-{calls[-1].pk}-{len(calls)}"
        return self._from_agent(message_id, [types.Part(text="\n".join(lines)), *parts])

    def _said(self, block: StoredBlock) -> types.Message:
        parts = [types.Part(text=block.text)] if block.text else []
        if block.kind == Block.Kind.ASSISTANT:
            return self._from_agent(block.message_id, parts)
        for note in files_of(block.data):
            url = f"{self._origin}/api/v1/files/{note['id']}/content"
            parts.append(types.Part(url=url, filename=note["name"]))
        role = types.Role.ROLE_USER
        return types.Message(**self._ids, message_id=block.message_id, role=role, parts=parts)

    def _from_agent(self, message_id: str, parts: list[types.Part]) -> types.Message:
        role = types.Role.ROLE_AGENT
        return types.Message(**self._ids, message_id=message_id, role=role, parts=parts)


def _artifact(part: types.Part) -> types.Artifact:
    return types.Artifact(artifact_id=ANSWER, name=ANSWER, parts=[part])


def _whole_answer(block: StoredBlock) -> types.Artifact:
    """JSON stays text, in which its numbers keep every digit."""
    media_type = "application/json" if (block.data or {}).get("is_json") else "text/plain"
    return _artifact(types.Part(text=block.text, media_type=media_type))


def _numbers_as_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _numbers_as_text(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_numbers_as_text(item) for item in value]
    if value is None or isinstance(value, bool):
        return value
    return exact_json.dumps(value) if isinstance(value, Decimal) else str(value)
