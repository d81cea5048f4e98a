"""The tool hook, for a turn's calls and its batches' rows. It ends before the gate begins."""

from functools import partial

from agents.code import middleware as api
from config.core.database import in_database
from sessions.engine.active import ActiveRun
from sessions.engine.parsing import Queries, parse_turn
from sessions.engine.steps import Ruling, Step
from sessions.files.workers import in_worker
from sessions.models import ToolCall


async def rule_on_calls(run: ActiveRun, step: Step) -> None:
    parsed = await in_database(parse_turn, run, step, {})
    step.rulings.update({(c.position, None): await _ruling(run, c) for c in parsed.calls})


async def rule_on_rows(run: ActiveRun, step: Step, queries: Queries) -> None:
    parsed = await in_worker(partial(parse_turn, run, step, queries))
    for position in queries:
        call = parsed.calls[position]
        if call.state == ToolCall.State.FAILED:
            step.rulings[position, None] = Ruling(call.arguments, problem=call.explanation)
        for index, row in enumerate(row for row in parsed.rows if row.batch_id == call.pk):
            step.rulings[position, index] = await _ruling(run, row)


async def _ruling(run: ActiveRun, call: ToolCall) -> Ruling:
    if call.state == ToolCall.State.FAILED:  # It stays so, or it could skip the hooks.
        return Ruling(call.arguments, problem=call.explanation)
    assert run.chain
    return Ruling(
        *await run.chain.rule_on(api.ToolCall(call.tool, call.arguments, call.row_number))
    )
