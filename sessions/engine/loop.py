"""The agent loop. It knows no protocol: what happens goes to the run's feed."""

from functools import partial

from agents.code.middleware import Reply
from config.core.database import in_database
from sessions.compaction.background import queue_if_due
from sessions.compaction.inline import within_window
from sessions.engine import feed
from sessions.engine.active import ActiveRun, RunFailure
from sessions.engine.asking import insert_trace_step
from sessions.engine.ending import complete_run
from sessions.engine.knowledge import add_passages
from sessions.engine.proposing import propose_calls
from sessions.engine.steps import Step, take_step
from sessions.engine.tools import run_reads, settle_guarded_calls
from sessions.middleware.chain import as_reply, chain_for


async def run_loop(run: ActiveRun, *, resumed: bool) -> None:
    """Return when the run is complete or waits on a person. Raises RunFailure or LeaseLost."""
    has_hooks = run.agent.snapshot.middleware
    if step := await (_work_through_hooks if has_hooks else _work)(run, resumed):
        feed.add_blocks(run, [await in_database(complete_run, run, step)])
        feed.completed(run.id)
        await queue_if_due(run)


async def _work_through_hooks(run: ActiveRun, resumed: bool) -> Step | None:
    run.chain = chain = await chain_for(run, resumed=resumed)
    ended: list[Step | None] = []

    async def work() -> Reply | None:
        ended.append(step := await _work(run, resumed))
        return as_reply(step.answer) if step else None

    try:
        reply = await chain.around("on_agent", work)
    except RunFailure:
        if chain.last_trace and chain.last_trace.pk is None:  # The call was paid for.
            await in_database(insert_trace_step, chain.last_trace)
        raise
    # A hook's own answer takes the model's place. Calls that are under way end first.
    return ended[0] if ended else await _work(run, resumed, reply)


async def _work(run: ActiveRun, resumed: bool, given: Reply | None = None) -> Step | None:
    """The step with the answer, or None if the run now waits."""
    has_guarded_calls = resumed
    while not has_guarded_calls or await settle_guarded_calls(run):
        if run.agent.snapshot.knowledge:
            await add_passages(run)
        step = await within_window(run, partial(take_step, given=given))
        if not step.answer.calls:
            return step
        turn = await propose_calls(run, step)
        feed.add_blocks(run, turn.blocks)
        await run_reads(run, turn.reads)
        has_guarded_calls = turn.has_guarded_calls
    return None
