"""Compaction inside a run whose next request would not fit. No setting turns it off."""

import logging
from collections.abc import Awaitable, Callable
from typing import TypeVar

from django.utils.translation import gettext as _

from agents.llm.failures import says_too_long
from config.core.database import in_database
from sessions.compaction.archiving import compact
from sessions.compaction.cuts import choose_cut
from sessions.compaction.sizes import room_for_history, total_bytes
from sessions.engine.active import ActiveRun
from sessions.engine.asking import NoModelAnswered
from sessions.engine.blocks import session_blocks, shown_in_full

logger = logging.getLogger(__name__)

Step = TypeVar("Step")

MAX_REFUSALS = 4
"""Each at least halves what is sent."""


async def within_window(run: ActiveRun, take_step: Callable[[ActiveRun], Awaitable[Step]]) -> Step:
    """Take a step, making room first if it looks needed, and again if the provider says so."""
    if window := run.model.context_window:
        for_answer = min(run.agent.snapshot.model.max_tokens, window // 2)
        if _size(run) > (room := room_for_history(run, window - for_answer)):
            try:
                await _make_room(run, room)
            except NoModelAnswered as failure:
                # It was only an estimate, so the request may fit all the same.
                logger.warning("Run %s goes on without a summary: %s", run.id, failure)
    for _refusal in range(MAX_REFUSALS):
        try:
            return await take_step(run)
        except NoModelAnswered as refusal:
            if not says_too_long(str(refusal)) or not await _make_room(run, _size(run) - 1):
                raise
    return await take_step(run)


def _size(run: ActiveRun) -> int:
    return total_bytes(shown_in_full(run.blocks))


async def _make_room(run: ActiveRun, room: int) -> bool:
    """False if there is nothing to summarise."""
    # A worker may have made room since this run began.
    run.blocks = await in_database(session_blocks, run.session_id)
    if _size(run) <= room:
        return True
    settings = run.agent.snapshot.compaction
    if not (cut := choose_cut(shown_in_full(run.blocks), settings, room, by_last_run=True)):
        return False
    try:
        await compact(run, cut)
    except NoModelAnswered as failure:
        # The user's message is not at fault, so it is not left out and the run can be continued.
        message = _("This conversation is too long for the model, and could not be summarised. %s")
        raise NoModelAnswered(message % failure, failure.model, leave_out=False) from None
    run.blocks = await in_database(session_blocks, run.session_id)
    return True
