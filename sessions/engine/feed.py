"""Hands a run's events to its followers.

Followers in this process get them directly. Other processes get nothing unless one of them asks,
and then a batch every 100 ms. Whatever a follower misses, it reads from the database.
"""

import asyncio
import itertools
import time
import uuid
from dataclasses import astuple, dataclass, field
from enum import Enum

from config.core import broadcast
from sessions.engine import leases
from sessions.engine.active import ActiveRun
from sessions.engine.events import BlockAdded, Progress, RunState, StoredBlock, Words
from sessions.models import Run

FOLLOW = "run.follow"
WORDS = "run.words"
RELAY_SECONDS = 0.1
RELAY_LAPSES_AFTER_SECONDS = 5
WAITING_POLL_SECONDS = 3
HEARTBEAT_SECONDS = 15


class Nudge(Enum):
    CHANGED = "read the database"
    HEARTBEAT = "show the client that the stream lives"
    DISMISSED = "this process is stopping"


Item = Words | BlockAdded | Progress | RunState | Nudge


class Inbox:
    """What one follower has yet to handle."""

    def __init__(self) -> None:
        self.items: list[Item] = []
        self.run_is_waiting = False
        self._filled = asyncio.Event()

    def put(self, item: Item) -> None:
        if not (isinstance(item, Nudge) and self.items and self.items[-1] is item):
            self.items.append(item)
            self._filled.set()

    async def take(self) -> list[Item]:
        await self._filled.wait()
        self._filled.clear()
        items, self.items = self.items, []
        return items


@dataclass(slots=True)
class Draft:
    """The answer that the model is writing."""

    run_id: uuid.UUID
    message_id: str
    reasoning: list[str] = field(default_factory=list)
    text: list[str] = field(default_factory=list)
    reasoning_length: int = 0
    text_length: int = 0

    def add(self, reasoning: str, text: str) -> None:
        words = Words(self.message_id, self.reasoning_length, reasoning, self.text_length, text)
        self.reasoning.append(reasoning)
        self.text.append(text)
        self.reasoning_length += len(reasoning)
        self.text_length += len(text)
        _publish(self.run_id, words)

    def whole(self) -> Words:
        return Words(self.message_id, 0, "".join(self.reasoning), 0, "".join(self.text))


@dataclass(slots=True)
class _Relay:
    """A follower in another process, as this one sees it."""

    inbox: Inbox
    wanted_until: float = 0


_inboxes: dict[uuid.UUID, list[Inbox]] = {}
_hosted: dict[uuid.UUID, str] = {}
_drafts: dict[uuid.UUID, Draft] = {}
_relays: dict[uuid.UUID, _Relay] = {}
_is_dismissing = False


def _publish(run_id: uuid.UUID, item: Item) -> None:
    for inbox in _inboxes.get(run_id, ()):
        inbox.put(item)


# The run's side


def open_feed(run: ActiveRun) -> None:
    _hosted[run.id] = run.lease


def close_feed(run: ActiveRun) -> None:
    # The same process may already have taken the run up again, under a new lease.
    if _hosted.get(run.id) == run.lease:
        del _hosted[run.id]
        _drafts.pop(run.id, None)


def begin_answer(run_id: uuid.UUID) -> Draft:
    draft = _drafts[run_id] = Draft(run_id, str(uuid.uuid4()))
    return draft


def answer_so_far(run_id: uuid.UUID) -> Words | None:
    return _drafts[run_id].whole() if run_id in _drafts else None


def add_blocks(run: ActiveRun, blocks: list[StoredBlock]) -> None:
    _drafts.pop(run.id, None)
    run.blocks += blocks
    for block in blocks:
        _publish(run.id, BlockAdded(block))
    if run.root_id:
        changed(run.root_id)


def progress(run_id: uuid.UUID, report: Progress) -> None:
    _publish(run_id, report)


def completed(run_id: uuid.UUID) -> None:
    _publish(run_id, RunState(Run.Status.COMPLETED))


def changed(run_id: uuid.UUID) -> None:
    _publish(run_id, Nudge.CHANGED)


# The follower's side


def is_hosted_here(run_id: uuid.UUID) -> bool:
    return run_id in _hosted


def subscribe(run_id: uuid.UUID, inbox: Inbox) -> None:
    _inboxes.setdefault(run_id, []).append(inbox)
    if words := answer_so_far(run_id):
        inbox.put(words)
    if _is_dismissing:
        inbox.put(Nudge.DISMISSED)


def unsubscribe(run_id: uuid.UUID, inbox: Inbox) -> None:
    _inboxes[run_id].remove(inbox)
    if not _inboxes[run_id]:
        del _inboxes[run_id]


def ask_for_words(run_id: uuid.UUID, *, from_start: bool) -> None:
    broadcast.send_to_others(FOLLOW, run=str(run_id), from_start=from_start)


def dismiss_followers() -> None:
    """Those of now, and any that come before the process exits."""
    global _is_dismissing
    _is_dismissing = True
    for run_id in _inboxes:
        _publish(run_id, Nudge.DISMISSED)


async def keep_followers_current() -> None:
    """One timer for all followers."""
    for second in itertools.count(1):
        await asyncio.sleep(1)
        for run_id, inboxes in _inboxes.items():
            for inbox in inboxes:
                is_due = not inbox.run_is_waiting or second % WAITING_POLL_SECONDS == 0
                if is_due and run_id not in _hosted:
                    inbox.put(Nudge.CHANGED)
                if second % HEARTBEAT_SECONDS == 0:
                    inbox.put(Nudge.HEARTBEAT)


# Between processes


@broadcast.on(leases.CHANGED)
def _on_change(message: broadcast.Message) -> None:
    changed(uuid.UUID(message["run"]))


@broadcast.on(WORDS)
def _on_words(message: broadcast.Message) -> None:
    if (run_id := uuid.UUID(message["run"])) not in _hosted:
        for words in message["words"]:
            _publish(run_id, Words(*words))
        if message["changed"]:
            changed(run_id)
        for report in message["progress"]:
            _publish(run_id, Progress(*report))


@broadcast.on(FOLLOW)
def _on_follow(message: broadcast.Message) -> None:
    run_id = uuid.UUID(message["run"])
    if run_id not in _hosted:
        return
    if run_id not in _relays:
        _relays[run_id] = _Relay(Inbox())
        subscribe(run_id, _relays[run_id].inbox)
        broadcast.spawn(_relay(run_id, _relays[run_id]))
    elif message["from_start"] and (words := answer_so_far(run_id)):
        _relays[run_id].inbox.put(words)
    _relays[run_id].wanted_until = time.monotonic() + RELAY_LAPSES_AFTER_SECONDS


async def _relay(run_id: uuid.UUID, relay: _Relay) -> None:
    try:
        while True:
            items, relay.inbox.items = relay.inbox.items, []
            words = [astuple(item) for item in items if isinstance(item, Words)]
            has_changed = any(isinstance(item, BlockAdded | RunState) for item in items)
            reports = [astuple(item) for item in items if isinstance(item, Progress)]
            if words or has_changed or reports:
                batch = {"words": words, "changed": has_changed, "progress": reports}
                broadcast.send_to_others(WORDS, run=str(run_id), **batch)
            if run_id not in _hosted or time.monotonic() > relay.wanted_until:
                return
            await asyncio.sleep(RELAY_SECONDS)
    finally:
        unsubscribe(run_id, relay.inbox)
        del _relays[run_id]
