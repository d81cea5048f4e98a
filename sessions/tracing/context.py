"""Which distributed trace a run belongs to. It imports nothing of OpenTelemetry."""

import re
import uuid
from typing import NamedTuple

from django.conf import settings

from config.core.run_context import RunContext
from sessions.engine.active import ActiveRun

_TRACEPARENT = re.compile(
    r"00-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}"
    r"|(?!00|ff)[0-9a-f]{2}-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}(-.*)?"
)


class Origin(NamedTuple):
    trace_id: str
    parent_id: str
    flags: str


def accepted_traceparent(header: str) -> str:
    """What the run keeps of it. A malformed one is ignored, as W3C Trace Context demands."""
    return header[:55] if settings.OTLP_ENDPOINT and _TRACEPARENT.fullmatch(header) else ""


def origin_of(root_id: uuid.UUID, traceparent: str) -> Origin:
    return Origin(*traceparent.split("-")[1:]) if traceparent else Origin(root_id.hex, "", "01")


def context_of(run: ActiveRun) -> RunContext:
    who = str(run.id), run.username, run.agent_slug, run.version_number
    if not settings.OTLP_ENDPOINT or run.rehearsal:
        return RunContext(*who)
    origin = origin_of(run.root_id or run.id, run.traceparent)
    return RunContext(*who, origin.trace_id, origin.flags)
