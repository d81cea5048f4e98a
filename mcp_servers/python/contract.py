"""What a Python tool receives and may raise. It imports without Django being set up."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Caller:
    """Who asked for a call, and who signed it. The model can neither see nor set it."""

    username: str
    groups: frozenset[str] = frozenset()
    approvers: tuple[str, ...] = ()
    idempotency_key: str = ""


class ToolError(Exception):
    """The tool says no, and has changed nothing. The model and the requester see the message."""
