"""The tool hook, for a turn's calls and its batches' rows. It ends before the gate begins."""

import uuid
from collections import defaultdict
from contextlib import suppress
from functools import partial

from django.utils.translation import gettext as _

from agents.arguments import BadArguments, check_arguments
from agents.code import middleware as api
from agents.gate import Decision
from agents.live import live_tool
from agents.rules.sign_off import Demand, Mode
from config.core.database import in_database
from sessions.engine.active import ActiveRun
from sessions.engine.parsing import Parsed, Queries, parse_turn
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


def reopen_answered_reads(
    run: ActiveRun, step: Step, parsed: Parsed, stamp: uuid.UUID
) -> dict[uuid.UUID, Ruling]:
    """A call that a hook answers is denied. A read goes to the gate instead, with its answer."""
    rows = defaultdict(list)
    for row in parsed.rows:
        rows[row.batch_id].append(row)
    reopened = {}
    for (position, index), ruling in step.rulings.items():
        call = parsed.calls[position]
        if index is not None:
            if not rows[call.pk]:  # The batch went back to the model.
                continue
            call = rows[call.pk][index]
        tool = run.agent.tools.get(call.tool)
        if ruling.result and tool and not live_tool(stamp, call.tool).is_write:
            with suppress(BadArguments):
                check_arguments(tool.validator, call.arguments)
                call.state = call.explanation = ""
                reopened[call.pk] = ruling
    return reopened


def give_answer(call: ToolCall, ruling: Ruling, *, is_free: bool) -> None:
    """Only where the read needs nobody's sign-off, or a cache would be a way around the rules."""
    assert ruling.result
    if is_free:
        call.state, call.result = ToolCall.State.SUCCEEDED, ruling.result.text
        call.reason = _("The middleware “%s” answered in the tool's place.") % ruling.answered_by
    else:
        why = _("The middleware “%s” cannot answer a call that needs sign-off.")
        call.adopt(Decision(Demand(Mode.DENY), 1, why % ruling.answered_by))
        call.state, call.explanation = ToolCall.State.DENIED, call.reason
