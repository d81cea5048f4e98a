"""Staged runs: rehearsals whose host answers their reads, as an evaluation does.

Only that host works on them and on their sub-agents. They count toward no breaker, use no
fallback model, and the gate judges them as if no other call had ever been made.
"""

import uuid
from typing import Protocol

from django.db.models import Q

from config.accounts.caller import Caller
from mcp_servers.calls import ToolReply, ToolRequest

_MARK = "staged:"
STAGED = Q(rehearsal=True, idempotency_key__startswith=_MARK)


def staged_key() -> str:
    """The idempotency key that marks a rehearsal as staged. No other rehearsal has one."""
    return f"{_MARK}{uuid.uuid4()}"


class Stage(Protocol):
    outage: str
    """Set when the run met trouble that says nothing about the agent."""

    @property
    def caller(self) -> Caller:
        """Whose rights the run has."""

    async def answer(self, request: ToolRequest, *, is_lookup: bool = False) -> ToolReply: ...
