"""What goes to a tool server and what comes back. It imports no SDK, which is slow to load."""

from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from config.accounts.caller import Caller


@dataclass(frozen=True, slots=True)
class Endpoint:
    name: str
    url: str
    token: str = field(default="", repr=False)
    transport: str = "http"


@dataclass(frozen=True, slots=True)
class ToolRequest:
    endpoint: Endpoint
    tool: str
    arguments: dict[str, Any]
    only_once: bool
    """True of every write, and of any call that a person signs."""
    caller: Caller
    approvers: tuple[str, ...]
    identity: str = field(repr=False)
    idempotency_key: str
    send_by: float
    """Seconds since the epoch. After this, the request no longer leaves."""


class Outcome(Enum):
    SUCCEEDED = "succeeded"
    REFUSED = "refused"
    """The tool or its server said no."""
    NOT_SENT = "not_sent"
    NO_ANSWER = "no_answer"
    """The tool may or may not have run."""


@dataclass(frozen=True, slots=True)
class ToolReply:
    outcome: Outcome
    text: str


@dataclass(frozen=True, slots=True)
class ToolDefinition:
    name: str
    description: str
    input_schema: dict[str, Any]
    read_only_hint: bool


class ServerUnreachable(Exception):
    """Its message says why, in a few words."""
