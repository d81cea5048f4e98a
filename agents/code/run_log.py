"""The `logging` middleware: names, timings and outcomes. Never arguments, results or text."""

import logging
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

from agents.code.middleware import Middleware, ModelCall, Reply, Result, Run, Step, ToolCall

logger = logging.getLogger("countersign.runs")
logger.setLevel(logging.INFO)  # An agent asks for these lines, whatever the server's level is.


def _log(run: Run, event: str, **facts: object) -> None:
    said = " ".join(f"{name}={value}" for name, value in facts.items())
    version = run.version or "draft"
    logger.info("run=%s agent=%s version=%s event=%s %s", run.id, run.agent, version, event, said)


@contextmanager
def _timed(run: Run, event: str, **facts: object) -> Iterator[dict[str, object]]:
    began = time.monotonic()
    try:
        yield facts
    except BaseException as error:
        # Only its class: a message may quote the conversation.
        outcome = "failed" if isinstance(error, Exception) else "stopped"
        facts |= {"outcome": outcome, "error": type(error).__name__}
        raise
    finally:
        _log(run, event, **facts, ms=round((time.monotonic() - began) * 1000))


class RunLog(Middleware):
    def __init__(self) -> None:
        self._step = 0
        self._batches: set[tuple[int, str]] = set()

    async def on_agent(
        self, run: Run, proceed: Callable[[], Awaitable[Reply | None]]
    ) -> Reply | None:
        with _timed(run, "run", resumed=run.is_resumed) as facts:
            reply = await proceed()
            facts["outcome"] = "answered" if reply else "waiting"
        return reply

    async def on_step(self, run: Run, step: Step, proceed: Callable[[], Awaitable[Reply]]) -> Reply:
        self._step = step.number
        for (tool, state), count in Counter(step.outcomes).items():
            _log(run, "tool_ended", step=step.number - 1, tool=tool, outcome=state, calls=count)
        with _timed(run, "step", step=step.number) as facts:
            reply = await proceed()
            facts["outcome"] = "calls" if reply.calls else "answer"
        return reply

    async def on_model_call(
        self, run: Run, call: ModelCall, proceed: Callable[[ModelCall], Awaitable[Reply]]
    ) -> Reply:
        with _timed(run, "model", step=self._step, model=call.model) as facts:
            reply = await proceed(call)
            facts["outcome"] = "answered"
        return reply

    async def on_tool_call(self, run: Run, call: ToolCall) -> ToolCall | Result:
        if call.row is None:
            _log(run, "tool_proposed", step=self._step, tool=call.tool)
        elif (self._step, call.tool) not in self._batches:
            self._batches.add((self._step, call.tool))
            _log(run, "batch_proposed", step=self._step, tool=call.tool)
        return call
