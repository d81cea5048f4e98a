"""A run as the process that works on it holds it."""

import asyncio
import uuid
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any

from django.utils import timezone

from agents.compiled import CompiledAgent, VersionKey
from agents.llm.budgets.limits import Limit
from agents.llm.endpoint import ModelEndpoint
from config.accounts.caller import Caller, present_caller
from sessions.engine.events import StoredBlock
from sessions.engine.staging import Stage

if TYPE_CHECKING:
    from sessions.middleware.chain import Chain


@dataclass(frozen=True, slots=True)
class Ancestor:
    """A run that has handed work down."""

    agent_slug: str
    version: VersionKey | None
    draft: Any


@dataclass(slots=True)
class ActiveRun:
    id: uuid.UUID
    lease: str
    session_id: uuid.UUID
    user_id: int
    agent_id: int
    agent_slug: str
    version: VersionKey | None
    """None when a draft is rehearsed."""
    agent: CompiledAgent
    model: ModelEndpoint
    rehearsal: bool
    deadline_at: datetime
    blocks: list[StoredBlock]
    """The session's, with a summary in the place of those that are archived."""
    draft: Any = None
    overrides: Any = None
    is_candidate: bool = False
    username: str = ""
    version_number: int = 0
    traceparent: str = ""
    notes: dict[str, Any] = field(default_factory=dict)
    """For the trace. They are stored with each of its model's steps."""
    root_id: uuid.UUID | None = None
    ancestors: tuple[Ancestor, ...] = ()
    subagent: str = ""
    is_planning: bool = False
    """In plan mode, with no plan accepted yet."""
    has_webhook: bool = False
    """Whether its user has one. Known beforehand, so that the others' runs make no query for it."""
    memory: str | None = None
    """The user's memory as a part of the prompt, once it has been read."""
    chain: "Chain | None" = None
    """Its middleware, if it has any."""
    stage: Stage | None = None
    limits: tuple[Limit, ...] = ()
    """The budgets that its steps count toward."""
    is_just_admitted: bool = False
    """They were looked at as it began, which does for its first model call."""
    redirects_seen: int = 0
    """How many the process had heard of when `model` was read."""
    failed_on: set[str] = field(default_factory=set)
    """Breakers that have counted this run already."""
    clock: asyncio.Timeout = field(default_factory=lambda: asyncio.Timeout(None))
    """Entered by the runner. It ends the run at `deadline_at`."""

    def present_caller(self) -> tuple[Caller, uuid.UUID]:
        """The rights that it has at this moment, and the live stamp."""
        caller, stamp = present_caller(self.user_id)
        return self.stage.caller if self.stage else caller, stamp

    def start_clock(self) -> None:
        seconds_left = (self.deadline_at - timezone.now()).total_seconds()
        if seconds_left <= 0:
            raise TimeoutError
        self.clock.reschedule(asyncio.get_running_loop().time() + seconds_left)

    def pause_clock(self) -> None:
        self.clock.reschedule(None)


class LeaseLost(Exception):
    """The run was cancelled, or another process has taken it over."""


class RunFailure(Exception):
    """Ends the run. Its message is for the user."""

    def __init__(self, message: str, *, leave_out: bool = False) -> None:
        super().__init__(message)
        self.leave_out = leave_out
