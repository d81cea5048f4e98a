"""The agent loop. It knows no protocol: what happens goes to the run's feed."""

from config.core.database import in_database
from sessions.compaction.background import queue_if_due
from sessions.compaction.inline import within_window
from sessions.engine import feed
from sessions.engine.active import ActiveRun
from sessions.engine.ending import complete_run
from sessions.engine.knowledge import add_passages
from sessions.engine.proposing import propose_calls
from sessions.engine.steps import take_step
from sessions.engine.tools import run_reads, settle_guarded_calls


async def run_loop(run: ActiveRun, *, resumed: bool) -> None:
    """Return when the run is complete or waits on a person. Raises RunFailure or LeaseLost."""
    has_guarded_calls = resumed
    while not has_guarded_calls or await settle_guarded_calls(run):
        if run.agent.snapshot.knowledge:
            await add_passages(run)
        step = await within_window(run, take_step)
        if not step.answer.calls:
            feed.add_blocks(run, [await in_database(complete_run, run, step)])
            feed.completed(run.id)
            await queue_if_due(run)
            return
        turn = await propose_calls(run, step)
        feed.add_blocks(run, turn.blocks)
        await run_reads(run, turn.reads)
        has_guarded_calls = turn.has_guarded_calls
