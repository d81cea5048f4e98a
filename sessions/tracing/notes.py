"""What a trace needs and no table holds. It rides in the `details` of steps, so it costs no query.

A model's step has `provider`, `model`, `finish_reason`, `first_token_ms`, `prompt` (characters by
part), `message` (the id of its answer) and the `retrieval` before it. Any step may have `lookups`.
"""

import time
from typing import Any

from sessions.models import TraceStep


def note(step: TraceStep, **details: Any) -> None:
    step.details = (step.details or {}) | {name: value for name, value in details.items() if value}


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def timed(started_ms: int, **figures: Any) -> dict[str, Any]:
    """Work that ends now and has no step of its own."""
    return {"started": started_ms, "ended": now_ms(), **figures}
