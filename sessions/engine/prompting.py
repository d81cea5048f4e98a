"""The system prompt of one request: the agent's own, then the parts that features add."""

import logging
from collections.abc import Awaitable, Callable

from agents.snapshot import Snapshot
from sessions.engine.active import ActiveRun

logger = logging.getLogger(__name__)

Writer = Callable[[ActiveRun], Awaitable[str]]

_parts: dict[str, tuple[Callable[[Snapshot], bool], Writer]] = {}


def prompt_part(name: str, *, applies: Callable[[Snapshot], bool]) -> Callable[[Writer], Writer]:
    """Register a part. It is asked for at each step, and its failure fails no run."""

    def register(writer: Writer) -> Writer:
        _parts[name] = applies, writer
        return writer

    return register


async def system_prompt(run: ActiveRun) -> str:
    return "\n\n".join((await prompt_parts(run)).values())


async def prompt_parts(run: ActiveRun) -> dict[str, str]:
    parts = {"instructions": run.agent.system_prompt}
    for name, (applies, writer) in _parts.items():
        try:
            if applies(run.agent.snapshot) and (text := await writer(run)):
                parts[name] = text
        except Exception as error:
            logger.warning("Run %s goes on without its %s: %r", run.id, name, error)
    run.notes["prompt"] = {name: len(text) for name, text in parts.items()}
    return parts
