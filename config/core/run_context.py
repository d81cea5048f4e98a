"""The run that this task or thread works on, for log lines and for the servers that it calls."""

import hashlib
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import TYPE_CHECKING, NamedTuple, TypeVar

if TYPE_CHECKING:
    from config.core.open_streams import OpenStream

Result = TypeVar("Result")


class RunContext(NamedTuple):
    run: str
    user: str
    agent: str
    version: int
    trace_id: str = ""
    """Empty unless its spans are exported."""
    trace_flags: str = ""


current_run: ContextVar[RunContext | None] = ContextVar("current_run", default=None)
current_stream: "ContextVar[OpenStream | None]" = ContextVar("current_stream", default=None)


def span_id(name: object) -> str:
    """The same in every process, so a span can be named long before it is exported."""
    return hashlib.sha256(str(name).encode()).hexdigest()[:16]


def traceparent(span: object = None) -> str:
    """For a request made within this span, or else within the run's own."""
    context = current_run.get()
    if context is None or not context.trace_id:
        return ""
    return f"00-{context.trace_id}-{span_id(span or context.run)}-{context.trace_flags}"


def for_another_thread(work: Callable[[], Result]) -> Callable[[], Result]:
    """Only these two go along: Django keeps connections and languages in others."""
    context, stream = current_run.get(), current_stream.get()

    def within_run() -> Result:
        current_run.set(context)
        current_stream.set(stream)
        return work()

    return within_run


async def within(context: RunContext | None, work: Awaitable[Result]) -> Result:
    """For a new task, which inherits nothing."""
    current_run.set(context)
    return await work
