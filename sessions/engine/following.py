"""Following a run from any process: each event once and in order, from the run's beginning."""

import uuid
from collections.abc import AsyncGenerator, Collection
from dataclasses import dataclass
from typing import Self

from config.core.database import DatabaseDown, in_database
from sessions.engine import feed, leases
from sessions.engine.events import (
    AnswerDropped,
    BlockAdded,
    Event,
    Progress,
    RunState,
    StoredBlock,
    Words,
)
from sessions.engine.feed import Nudge
from sessions.models import Block, Run, ToolCall


@dataclass(slots=True)
class _OpenAnswer:
    message_id: str
    reasoning_length: int = 0
    text_length: int = 0


class Follower:
    """Use it in a `with` block, and iterate over `batches()`.

    `is_new` says that this process is about to host the run, so there is nothing to catch up on.
    Messages whose ids are in `skip` give no events.
    """

    def __init__(
        self, run_id: uuid.UUID, *, is_new: bool = False, skip: Collection[str] = ()
    ) -> None:
        self._run_id = run_id
        self._inbox = feed.Inbox()
        self._finished_messages = set(skip)
        self._answer: _OpenAnswer | None = None
        self._read_up_to = 0
        self._last_state: object = None
        self._missed_words = True
        self._events: list[Event] = []
        if not is_new:
            self._inbox.put(Nudge.CHANGED)

    def __enter__(self) -> Self:
        feed.subscribe(self._run_id, self._inbox)
        return self

    def __exit__(self, *exception: object) -> None:
        feed.unsubscribe(self._run_id, self._inbox)

    def dismiss(self) -> None:
        self._inbox.put(Nudge.DISMISSED)

    async def batches(self, *, through_waits: bool = False) -> AsyncGenerator[list[Event], None]:
        """Yield whatever has gathered, until the run ends or waits. An empty batch is a heartbeat.

        The last event is the RunState that says so, unless the follower was dismissed.
        """
        goes_on = Run.ACTIVE if through_waits else (Run.Status.RUNNING,)
        while True:
            items = await self._inbox.take()
            for item in items:
                if item is Nudge.DISMISSED:
                    return
                await self._handle(item)
                last = self._events[-1] if self._events else None
                if isinstance(last, RunState) and last.status not in goes_on:
                    yield self._events
                    return
            if self._events or Nudge.HEARTBEAT in items:
                events, self._events = self._events, []
                yield events

    async def _handle(self, item: feed.Item) -> None:
        if isinstance(item, Words):
            if item.message_id in self._finished_messages:
                return
            is_new_answer = not self._answer or self._answer.message_id != item.message_id
            if is_new_answer and not feed.is_hosted_here(self._run_id):
                await self._read_database()  # Blocks that come before it may have been missed.
            self._add_words(item)
        elif isinstance(item, BlockAdded):
            self._add_block(item.block)
        elif isinstance(item, Progress | RunState):
            self._events.append(item)
        elif item is Nudge.CHANGED:
            await self._read_database()

    async def _read_database(self) -> None:
        try:
            state, blocks = await in_database(_read_run, self._run_id, self._read_up_to)
        except DatabaseDown:
            return  # The next poll tries again.
        for block in blocks:
            self._read_up_to = block.id
            self._add_block(block)
        self._inbox.run_is_waiting = state.status == Run.Status.WAITING
        if state.status != Run.Status.RUNNING:
            self._drop_answer()
        elif not feed.is_hosted_here(self._run_id):
            feed.ask_for_words(self._run_id, from_start=self._missed_words)
            self._missed_words = False
        calls = [
            (call.pk, call.state, call.review, len(call.signatures.all()))
            for call in state.open_calls
        ]
        if (state.status, calls, state.nested_steps) != self._last_state:
            self._last_state = (state.status, calls, state.nested_steps)
            self._events.append(state)

    def _add_words(self, words: Words) -> None:
        has_ended = bool(self._events) and getattr(self._events[-1], "has_ended", False)
        if words.message_id in self._finished_messages or has_ended:
            return
        if not self._answer or self._answer.message_id != words.message_id:
            self._drop_answer()
            self._answer = _OpenAnswer(words.message_id)
        answer = self._answer
        reasoning_seen = answer.reasoning_length - words.reasoning_offset
        text_seen = answer.text_length - words.text_offset
        if reasoning_seen < 0 or text_seen < 0:
            self._missed_words = True
            return
        reasoning, text = words.reasoning[reasoning_seen:], words.text[text_seen:]
        last = self._events[-1] if self._events else None
        if isinstance(last, Words) and last.message_id == words.message_id:
            last.reasoning += reasoning
            last.text += text
        elif reasoning or text:
            offsets = answer.reasoning_length, answer.text_length
            self._events.append(Words(words.message_id, offsets[0], reasoning, offsets[1], text))
        answer.reasoning_length += len(reasoning)
        answer.text_length += len(text)

    def _add_block(self, block: StoredBlock) -> None:
        if block.message_id in self._finished_messages:
            return
        if block.kind == Block.Kind.ASSISTANT:
            reasoning = block.data.get("reasoning", "") if block.data else ""
            self._add_words(Words(block.message_id, 0, reasoning, 0, block.text))
            self._answer = None
        self._finished_messages.add(block.message_id)
        self._events.append(BlockAdded(block))

    def _drop_answer(self) -> None:
        if self._answer:
            self._finished_messages.add(self._answer.message_id)
            self._events.append(AnswerDropped(self._answer.message_id))
            self._answer = None


def read_state(run_id: uuid.UUID) -> RunState:
    status, error = Run.objects.values_list("status", "error").get(pk=run_id)
    open_calls, nested_steps = _open_calls([run_id]) if status in Run.ACTIVE else (), 0
    if any(call.state == ToolCall.State.RUNNING for call in open_calls):
        tree = leases.with_descendants(run_id)
        handed_down = set(Run.objects.filter(pk__in=tree[1:]).values_list("message_id", flat=True))
        open_calls = tuple(call for call in _open_calls(tree) if str(call.pk) not in handed_down)
        nested_steps = Block.objects.filter(run__in=tree[1:]).count()
    is_still_waiting = open_calls and all(
        call.waits_for_person or call.state == ToolCall.State.RUNNING for call in open_calls
    )
    if status == Run.Status.WAITING and not is_still_waiting:
        status = Run.Status.RUNNING
    return RunState(status, error, open_calls, nested_steps)


def _read_run(run_id: uuid.UUID, after_block: int) -> tuple[RunState, list[StoredBlock]]:
    # The status first: if it says that the run has stopped, all its blocks are there to be read.
    state = read_state(run_id)
    blocks = Block.objects.filter(
        run=run_id, pk__gt=after_block, kind__in=[Block.Kind.ASSISTANT, Block.Kind.TOOL]
    )
    rows = blocks.order_by("pk").values_list(*StoredBlock._fields)
    return state, [*map(StoredBlock._make, rows)]


def _open_calls(run_ids: list[uuid.UUID]) -> tuple[ToolCall, ...]:
    calls = ToolCall.objects.filter(run__in=run_ids, answered=False, batch=None)
    return tuple(calls.order_by("created_at", "position").prefetch_related("signatures__user"))
