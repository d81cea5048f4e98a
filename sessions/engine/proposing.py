"""Recording the calls that a model proposes, each with the gate's decision."""

import uuid
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial

from django.db import transaction
from django.utils.translation import gettext as _

from agents.checks import is_out_of_reach
from agents.live import LiveTool, live_agent, live_tool
from agents.rules.context import batch_figures
from agents.rules.sign_off import Mode, Signers
from config.accounts.caller import Caller
from mcp_servers.oauth.grants import must_connect, request_to_connect
from sessions.approvals import transitions
from sessions.approvals.cases import attach_cases, not_yet_shown, return_for_recheck
from sessions.batches.rows import FOR_EACH_ROW
from sessions.engine import leases
from sessions.engine.activating import refresh
from sessions.engine.active import ActiveRun
from sessions.engine.builtins import BuiltinCall
from sessions.engine.delegating import delegate
from sessions.engine.events import StoredBlock
from sessions.engine.facts import Facts, unread_binding_fact
from sessions.engine.gating import identify, is_barred, pass_gate
from sessions.engine.parsing import Parsed, Queries, history_entries, parse_turn, run_queries
from sessions.engine.planning import PROPOSE_PLAN, put_to_the_user
from sessions.engine.precedents import NoPrecedents, Precedents
from sessions.engine.replaced_writes import ReplacedWrites
from sessions.engine.sending import Dispatch, dispatch
from sessions.engine.steps import Ruling, Step, record_step
from sessions.files.workers import in_worker
from sessions.middleware.tool_hooks import (
    give_answer,
    reopen_answered_reads,
    rule_on_calls,
    rule_on_rows,
)
from sessions.models import Batch, ToolCall
from sessions.tracing.notes import note

State = ToolCall.State


@dataclass(slots=True)
class Turn:
    blocks: list[StoredBlock] = field(default_factory=list)
    reads: list[Dispatch | BuiltinCall] = field(default_factory=list)
    """Cleared to be sent now, side by side."""
    has_guarded_calls: bool = False
    """Others, which wait for a person or for their own turn at the gate."""


async def propose_calls(run: ActiveRun, step: Step) -> Turn:
    queries: Queries = {}
    if run.chain:
        await rule_on_calls(run, step)
    if any(proposal.name == FOR_EACH_ROW for proposal in step.answer.calls):
        queries = await in_worker(partial(run_queries, run, step))
        if run.chain:
            await rule_on_rows(run, step, queries)
    return await Facts(run.stage).around(_record_turn, run, step, queries)


@transaction.atomic(durable=True)
def _record_turn(run: ActiveRun, step: Step, queries: Queries, facts: Facts) -> Turn:
    leases.hold(run)
    caller, stamp = run.present_caller()
    refresh(run, stamp)
    parsed, turn = parse_turn(run, step, queries), Turn()
    if not run.rehearsal:
        _recall_cases(run, parsed, caller, stamp)
    if run.agent.snapshot.subagents:
        turn.has_guarded_calls = delegate(run, parsed.calls, caller, stamp)
    for plan in parsed.calls:
        if plan.tool == PROPOSE_PLAN and plan.state == State.SENDING:
            put_to_the_user(plan)
            turn.has_guarded_calls = True
    calls = [*parsed.calls, *parsed.rows]
    turn.reads += [BuiltinCall(run, c, caller, stamp) for c in calls if c.state == State.SENDING]
    answers = reopen_answered_reads(run, step, parsed, stamp) if run.chain else {}
    undecided = [call for call in calls if not call.state]
    _Gate(run, caller, stamp, turn, answers).decide(undecided, facts, parsed.with_own_amounts)
    note(step.trace, lookups=facts.rounds)
    turn.blocks.append(record_step(run, step, history_entries(run, step, parsed.calls)))
    for row in parsed.rows:
        row.answered = row.has_ended
    transitions.create(calls, actor=caller.username)
    turn.blocks += [transitions.answer(c, run.session_id) for c in parsed.calls if c.has_ended]
    if parsed.batches:
        for batch in Batch.objects.bulk_create(parsed.batches):
            transitions.end_batch_if_done(batch.pk, run.session_id)
        turn.has_guarded_calls = True
        leases.hold(run)  # Thousands of rows take a while.
    return turn


def _recall_cases(run: ActiveRun, parsed: Parsed, caller: Caller, stamp: uuid.UUID) -> None:
    """A call whose case the model has not seen goes back to it. One row sends back its batch."""
    keyed = [
        call
        for call in (*parsed.calls, *parsed.rows)
        if not call.state and live_tool(stamp, call.tool).case_key
    ]
    if not keyed:
        return
    slugs = {run.agent_slug, *(above.agent_slug for above in run.ancestors)}
    attach_cases(keyed, [a for slug in slugs if (a := live_agent(stamp, slug))], caller, stamp)
    recalled = [c for c in keyed if c.earlier_cases and not is_barred(run, c, caller, stamp)]
    for call in parsed.calls:
        its_own = [each for each in recalled if call.pk in (each.pk, each.batch_id)]
        if cases := not_yet_shown(its_own, run.blocks):
            return_for_recheck(call, cases)
            parsed.batches = [batch for batch in parsed.batches if batch.pk != call.pk]
            parsed.rows = [row for row in parsed.rows if row.batch_id != call.pk]


class _Gate:
    """The calls of one turn, on their way through the gate."""

    def __init__(
        self,
        run: ActiveRun,
        caller: Caller,
        stamp: uuid.UUID,
        turn: Turn,
        answers: dict[uuid.UUID, Ruling],
    ) -> None:
        self._answers, self._replaced = answers, ReplacedWrites(run)
        self._run, self._caller, self._stamp, self._turn = run, caller, stamp, turn
        self._out_of_reach: dict[tuple[Signers, ...], bool] = {}
        self._must_connect: dict[str, bool] = {}

    def decide(self, calls: list[ToolCall], facts: Facts, with_own_amounts: set[uuid.UUID]) -> None:
        by_tool = defaultdict(list)
        for call in calls:
            by_tool[call.tool].append(call)
        self._add_facts([c for c in calls if live_tool(self._stamp, c.tool).lookups], facts)
        for key, alike in by_tool.items():
            # Calls that the model writes out one by one count as a batch too.
            figures = batch_figures([call.arguments for call in alike]) if alike[1:] else None
            for call in alike:
                call.batch_figures = figures
                identify(call, live_tool(self._stamp, key))
        precedents = (NoPrecedents if self._run.stage else Precedents)(calls, with_own_amounts)
        for call in calls:
            self._decide(call, precedents)
            precedents.add(call)

    def _add_facts(self, calls: list[ToolCall], facts: Facts) -> None:
        caller, stamp = self._caller, self._stamp
        agent = live_agent(stamp, self._run.agent_slug)
        assert agent
        allowed = [call for call in calls if not is_barred(self._run, call, caller, stamp)]
        for call, found in zip(allowed, facts.of(allowed, agent, caller, stamp), strict=True):
            call.facts = found

    def _decide(self, call: ToolCall, precedents: Precedents) -> None:
        run, gated = self._run, pass_gate(self._run, call, self._caller, self._stamp, precedents)
        call.adopt(self._replaced.tighten(gated.decision, call, is_write=gated.tool.is_write))
        call.is_write, call.server_url = gated.tool.is_write, gated.tool.endpoint.address
        call.definition_hash = gated.tool.definition_hash
        is_free = not call.is_write and call.mode == Mode.NONE
        if call.mode == Mode.DENY:
            call.state, call.explanation = State.DENIED, call.reason
        elif ruling := self._answers.get(call.pk):
            give_answer(call, ruling, is_free=is_free)
        elif why := _why_hopeless(call, gated.tool):
            call.state, call.explanation = State.FAILED, why
        elif run.rehearsal and not is_free:
            call.state = State.SIMULATED
        elif not run.stage and self._needs_connecting(gated.tool):
            call.state = State.FAILED
            call.explanation = request_to_connect(gated.tool.endpoint.name)
        elif is_free and not call.batch_id and (run.rehearsal or not gated.is_capped):
            call.state = State.SENDING
            self._turn.reads.append(dispatch(call, gated.tool, self._caller, self._stamp))
        else:
            call.state = State.PENDING if call.mode == Mode.BEFORE else State.APPROVED
            self._turn.has_guarded_calls = True
            if self._lacks_signers(gated.decision.demand.signers):
                call.reason += " " + _("Too few people can sign this: tell an administrator.")

    def _needs_connecting(self, tool: LiveTool) -> bool:
        if tool.key not in self._must_connect:
            self._must_connect[tool.key] = must_connect(tool.endpoint, self._caller)
        return self._must_connect[tool.key]

    def _lacks_signers(self, needed: tuple[Signers, ...]) -> bool:
        if needed and needed not in self._out_of_reach:
            is_short = is_out_of_reach(needed, without=self._run.user_id, escalated=True)
            self._out_of_reach[needed] = is_short
        return self._out_of_reach.get(needed, False)


def _why_hopeless(call: ToolCall, tool: LiveTool) -> str:
    if tool.breaker.is_open:
        return _("The call was not sent: the server keeps failing (%s).") % tool.breaker.error
    return unread_binding_fact(call.facts or ())
