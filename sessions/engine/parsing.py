"""From what a model wrote to calls that have not met the gate yet."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from agents.arguments import BadArguments, check_arguments, parse_arguments
from agents.compiled import PROVIDER_SAFE_NAME, safe_name
from agents.gate import Decision
from agents.llm.assembly import ProposedCall
from agents.rules.sign_off import Demand, Mode
from config.accounts.caller import present_caller
from config.core import exact_json
from config.core.fields import without_nul
from sessions.batches.rows import FOR_EACH_ROW, MAX_ROWS, Queried, arguments_by_row, query_rows
from sessions.engine.active import ActiveRun
from sessions.engine.builtins import BuiltinCall, offered_builtins
from sessions.engine.steps import Ruling, Step, made_up_provider_id, provider_ids_in
from sessions.middleware.masked_model import LEFT_OVER
from sessions.models import Batch, ToolCall

State = ToolCall.State

Queries = dict[int, Queried | BadArguments]
"""By the position of the call that asks for a batch."""


@dataclass(slots=True)
class Parsed:
    calls: list[ToolCall] = field(default_factory=list)
    """The model's own. One with a state does not go to the gate."""
    batches: list[Batch] = field(default_factory=list)
    rows: list[ToolCall] = field(default_factory=list)
    with_own_amounts: set[uuid.UUID] = field(default_factory=set)
    """The batches whose amounts the agent wrote or computed."""


def run_queries(run: ActiveRun, step: Step) -> Queries:
    """Blocks."""
    caller, stamp = present_caller(run.user_id)
    queries: Queries = {}
    for position, proposal in enumerate(step.answer.calls):
        call = _parse(run, step, position, proposal)
        if call.tool == FOR_EACH_ROW and not call.has_ended:
            try:
                queries[position] = query_rows(BuiltinCall(run, call, caller, stamp))
            except BadArguments as error:
                queries[position] = error
    return queries


def parse_turn(run: ActiveRun, step: Step, queries: Queries) -> Parsed:
    parsed = Parsed([_parse(run, step, at, call) for at, call in enumerate(step.answer.calls)])
    for position, queried in queries.items():
        with _failing(call := parsed.calls[position]):
            if isinstance(queried, BadArguments):
                raise queried
            _add_batch(run, step, call, queried, parsed)
    return parsed


@contextmanager
def _failing(call: ToolCall) -> Iterator[None]:
    try:
        yield
    except BadArguments as error:
        call.state, call.explanation = State.FAILED, str(error)


def _new_call(run: ActiveRun, step: Step, position: int, tool: str, **fields: Any) -> ToolCall:
    return ToolCall(
        run_id=run.id,
        agent_id=run.agent_id,
        requester_id=run.user_id,
        turn=step.message_id,
        position=position,
        tool=tool,
        rehearsal=run.rehearsal,
        **fields,
    )


def _parse(run: ActiveRun, step: Step, position: int, proposal: ProposedCall) -> ToolCall:
    tool = run.agent.offered.get(proposal.name)
    name = tool.key if tool else without_nul(proposal.name[:100])
    with _failing(call := _new_call(run, step, position, name, arguments={})):
        call.arguments = parse_arguments(proposal.arguments)
        if run.agent.snapshot.masking and LEFT_OVER.search(exact_json.dumps(call.arguments)):
            raise BadArguments("A placeholder here stands for no number. Copy it exactly.")
        if (ruling := step.rulings.get((position, None))) and _is_settled(call, ruling):
            return call
        if tool:
            check_arguments(tool.validator, call.arguments)
        elif builtin := offered_builtins(run.agent.snapshot, run.blocks).get(proposal.name):
            check_arguments(builtin.validator, call.arguments)
            call.state, call.mode, call.sent_at = State.SENDING, Mode.NONE, timezone.now()
        else:
            raise BadArguments(f"There is no tool named “{call.tool}”.")
    return call


def _is_settled(call: ToolCall, ruling: Ruling) -> bool:
    """A call that a hook answers is denied, so that no write can pass for one sent."""
    call.arguments = ruling.arguments
    if ruling.problem:
        raise BadArguments(ruling.problem)
    if ruling.result:
        parts = {"name": ruling.answered_by, "text": ruling.result.text}
        why = _("The middleware “%(name)s” answered in the tool's place: %(text)s") % parts
        call.adopt(Decision(Demand(Mode.DENY), 1, why))
        call.state, call.explanation = State.DENIED, why
    return bool(ruling.result)


def _add_batch(
    run: ActiveRun, step: Step, call: ToolCall, queried: Queried, parsed: Parsed
) -> None:
    name = call.arguments["tool"]
    tool = run.agent.offered.get(name) or run.agent.tools.get(name)
    if tool is None:
        raise BadArguments(f"`tool` must be one of: {', '.join(run.agent.offered)}.")
    if len(parsed.rows) + len(queried.result.rows) > MAX_ROWS:
        raise BadArguments(f"The batches of one answer have at most {MAX_ROWS} rows together.")
    filled = arguments_by_row(tool, call.arguments["arguments"], queried)
    call.state = State.RUNNING
    parsed.batches.append(Batch(call=call, tool=tool.key, notes=filled.notes))
    if filled.has_own_amounts:
        parsed.with_own_amounts.add(call.pk)
    first = len(parsed.calls) + len(parsed.rows)
    parsed.rows += [
        _new_call(run, step, at, tool.key, arguments=given, batch_id=call.pk, row_number=number)
        for at, (number, given) in enumerate(filled.rows, first)
    ]
    for index, row in enumerate(parsed.rows[first - len(parsed.calls) :]):
        if ruling := step.rulings.get((call.position, index)):
            with _failing(row):
                if not _is_settled(row, ruling):
                    check_arguments(tool.validator, row.arguments)


def history_entries(run: ActiveRun, step: Step, calls: list[ToolCall]) -> list[dict[str, Any]]:
    used_ids = provider_ids_in(run.blocks)
    pairs = zip(calls, step.answer.calls, strict=True)
    return [_history_entry(call, proposal, used_ids) for call, proposal in pairs]


def _history_entry(call: ToolCall, proposal: ProposedCall, used_ids: set[str]) -> dict[str, Any]:
    """The call as later requests show it. Providers refuse bad JSON, odd names and repeated ids."""
    provider_id = proposal.provider_id
    if not provider_id or provider_id in used_ids:
        provider_id = made_up_provider_id(call.pk)
    used_ids.add(provider_id)
    name = proposal.name
    entry = {
        "id": str(call.pk),
        "provider_id": provider_id,
        "tool": call.tool,
        "name": name if PROVIDER_SAFE_NAME.fullmatch(name) else safe_name(name or "unnamed", name),
        "arguments": exact_json.dumps(call.arguments),
    }
    return {**entry, "echo": proposal.echo} if proposal.echo else entry
