"""What a run tells those who follow it. Each protocol is a translation of these."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from sessions.models import Run, ToolCall


class StoredBlock(NamedTuple):
    id: int
    kind: str
    message_id: str
    text: str
    data: Any


@dataclass(slots=True)
class Words:
    """More of an answer. The offsets count the characters that came before."""

    message_id: str
    reasoning_offset: int
    reasoning: str
    text_offset: int
    text: str


@dataclass(slots=True)
class BlockAdded:
    """An answer's block comes after all of its Words."""

    block: StoredBlock
    shown: tuple[dict[str, Any], ...] = ()
    """The forms, cards and buttons that go with a result, for a follower that looks them up."""


@dataclass(slots=True)
class AnswerDropped:
    """The answer whose Words were sent will never be finished."""

    message_id: str


@dataclass(slots=True)
class Progress:
    """How far a tool has come. It is not stored, so only those who follow at the time get it."""

    call_id: str
    done: float
    total: float | None
    message: str


@dataclass(slots=True)
class RunState:
    status: str
    error: str = ""
    open_calls: tuple[ToolCall, ...] = ()
    """Those without a result, with their signatures loaded. A batch stands for its rows,
    and a sub-agent's calls for the call that handed it its task."""
    nested_steps: int = 0
    """Grows as sub-agents work."""

    @property
    def has_ended(self) -> bool:
        return self.status not in Run.ACTIVE


Event = Words | BlockAdded | AnswerDropped | Progress | RunState
