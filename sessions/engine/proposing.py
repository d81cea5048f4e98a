"""Recording the calls that a model proposes, each with the gate's decision."""

import uuid
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.arguments import BadArguments, check_arguments, parse_arguments
from agents.checks import is_out_of_reach
from agents.compiled import PROVIDER_SAFE_NAME, safe_name
from agents.live import live_tool
from agents.llm.assembly import ProposedCall
from agents.rules.sign_off import Mode, Signers
from config.accounts.caller import Caller, present_caller
from config.core import exact_json
from config.core.fields import without_nul
from mcp_servers.oauth.grants import must_connect, request_to_connect
from sessions.approvals import transitions
from sessions.engine import leases
from sessions.engine.activating import refresh
from sessions.engine.active import ActiveRun
from sessions.engine.builtins import BuiltinCall, offered_builtins
from sessions.engine.events import StoredBlock
from sessions.engine.gating import fingerprint, pass_gate
from sessions.engine.sending import Dispatch, dispatch
from sessions.engine.steps import Step, made_up_provider_id, provider_ids_in, record_step
from sessions.models import ToolCall

State = ToolCall.State


@dataclass(slots=True)
class Turn:
    blocks: list[StoredBlock]
    reads: list[Dispatch | BuiltinCall] = field(default_factory=list)
    """Cleared to be sent now, side by side."""
    has_guarded_calls: bool = False
    """Others, which wait for a person or for their own turn at the gate."""
    out_of_reach: dict[tuple[Signers, ...], bool] = field(default_factory=dict)


@transaction.atomic(durable=True)
def record_turn(run: ActiveRun, step: Step) -> Turn:
    leases.hold(run)
    caller, stamp = present_caller(run.user_id)
    refresh(run, stamp)
    proposals = step.answer.calls
    parsed = [_parse(run, step, index, proposal) for index, proposal in enumerate(proposals)]
    used_ids = provider_ids_in(run.blocks)
    entries = [
        _history_entry(call, proposal, used_ids)
        for call, proposal in zip(parsed, proposals, strict=True)
    ]
    turn = Turn([record_step(run, step, entries)])
    for call in parsed:
        if not call.state:
            _gate(run, call, caller, stamp, turn)
        elif call.state == State.SENDING:
            turn.reads.append(BuiltinCall(run, call, caller, stamp))
        transitions.create(call, actor=caller.username)
        if call.has_ended:
            turn.blocks.append(transitions.answer(call, run.session_id))
    return turn


def _parse(run: ActiveRun, step: Step, position: int, proposal: ProposedCall) -> ToolCall:
    tool = run.agent.offered.get(proposal.name)
    call = ToolCall(
        run_id=run.id,
        agent_id=run.agent_id,
        requester_id=run.user_id,
        turn=step.message_id,
        position=position,
        tool=tool.key if tool else without_nul(proposal.name[:100]),
        arguments={},
        rehearsal=run.rehearsal,
    )
    try:
        call.arguments = parse_arguments(proposal.arguments)
        if tool:
            check_arguments(tool.validator, call.arguments)
        elif builtin := offered_builtins(run.agent.snapshot, run.blocks).get(proposal.name):
            check_arguments(builtin.validator, call.arguments)
            call.state, call.mode, call.sent_at = State.SENDING, Mode.NONE, timezone.now()
        else:
            raise BadArguments(f"There is no tool named “{call.tool}”.")
    except BadArguments as error:
        call.state, call.explanation = State.FAILED, str(error)
    return call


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


def _gate(run: ActiveRun, call: ToolCall, caller: Caller, stamp: uuid.UUID, turn: Turn) -> None:
    call.fingerprint = fingerprint(live_tool(stamp, call.tool), call.arguments)
    gated = pass_gate(run, call, caller, stamp)
    call.adopt(gated.decision)
    call.is_write, call.server_url = gated.tool.is_write, gated.tool.endpoint.address
    call.definition_hash = gated.tool.definition_hash
    is_free_read = not call.is_write and call.mode == Mode.NONE and not gated.is_capped
    if call.mode == Mode.DENY:
        call.state, call.explanation = State.DENIED, call.reason
    elif gated.tool.breaker.is_open:
        why = _("The call was not sent: the server keeps failing (%s).") % gated.tool.breaker.error
        call.state, call.explanation = State.FAILED, why
    elif run.rehearsal and (call.is_write or call.mode != Mode.NONE):
        call.state = State.SIMULATED
    elif must_connect(gated.tool.endpoint, caller):
        call.state, call.explanation = State.FAILED, request_to_connect(gated.tool.endpoint.name)
    elif run.rehearsal or is_free_read:
        call.state = State.SENDING
        turn.reads.append(dispatch(call, gated.tool, caller, stamp, approvers=[]))
    else:
        call.state = State.PENDING if call.mode == Mode.BEFORE else State.APPROVED
        turn.has_guarded_calls = True
        if needed := gated.decision.demand.signers:
            if needed not in turn.out_of_reach:
                is_short = is_out_of_reach(needed, without=run.user_id, escalated=True)
                turn.out_of_reach[needed] = is_short
            if turn.out_of_reach[needed]:
                call.reason += " " + _("Too few people can sign this: tell an administrator.")
