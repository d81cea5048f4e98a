"""The two transactions around a call: the one that lets it leave, and the one for its reply."""

import math
import uuid
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.gate import Decision, combine
from agents.live import LiveTool, live_agent, live_tool
from agents.rules.sign_off import Mode
from agents.tool_requests import tool_request
from config.accounts.caller import Caller
from config.core import audit
from config.core.identity import live_signer
from mcp_servers.calls import Outcome, ToolReply, ToolRequest
from mcp_servers.oauth.grants import request_to_connect
from sessions.approvals import transitions
from sessions.approvals.business_keys import repeats_among
from sessions.approvals.service_accounts import address, by_the_rules
from sessions.approvals.signatures import standing_approvers, still_missing
from sessions.batches.pausing import hold_row, is_worth_holding
from sessions.engine import leases
from sessions.engine.activating import refresh
from sessions.engine.active import ActiveRun
from sessions.engine.asking import insert_trace_step
from sessions.engine.builtins import BuiltinCall, BuiltinResult
from sessions.engine.events import StoredBlock
from sessions.engine.facts import Facts, take_in, unread_binding_fact
from sessions.engine.gating import identify, is_barred, pass_gate
from sessions.engine.precedents import Precedents
from sessions.models import ToolCall, TraceStep

State = ToolCall.State


@dataclass(frozen=True, slots=True)
class Dispatch:
    call: ToolCall
    request: ToolRequest
    tool: LiveTool
    lookups: Sequence[object] = ()
    """For the trace: the reads of facts just before it left."""


def dispatch(
    call: ToolCall, tool: LiveTool, caller: Caller, stamp: uuid.UUID, approvers: Sequence[str] = ()
) -> Dispatch:
    """Build the call's request, and put the time of sending on the call."""
    only_once, signer = call.is_write or call.mode != Mode.NONE, live_signer(stamp)
    request = tool_request(
        tool,
        call.arguments,
        caller,
        signer,
        call.pk,
        only_once=only_once,
        approvers=approvers,
        span=call.batch_id or call.pk,
    )
    call.sent_at = timezone.now()
    call.send_deadline = call.sent_at + timedelta(seconds=tool.timeout_seconds)
    return Dispatch(call, request, tool)


# Durable: a claim that rolled back after the request had left would allow a second one.
@transaction.atomic(durable=True)
def begin_sending(run: ActiveRun, call_id: uuid.UUID, facts: Facts) -> Dispatch | None:
    """Run the gate again and mark the call as sending. None if it may not leave after all."""
    leases.hold(run)
    call = ToolCall.objects.filter(pk=call_id, state=State.APPROVED).select_related("batch").first()
    if call is None or (call.batch and call.batch.pause_reason):
        return None
    # Every send and every change of rules, switches or groups takes this lock. What is read from
    # here on therefore stays true until the commit, and no two calls can share a cap's last room.
    audit.lock_chain()
    leases.announce_change(run.id)
    caller, stamp = run.present_caller()
    refresh(run, stamp)
    agent, tool = live_agent(stamp, run.agent_slug), live_tool(stamp, call.tool)
    assert agent
    if tool.endpoint.address != call.server_url:
        why = _("The server's address changed after this call was proposed.")
        transitions.end(call, run.session_id, State.WITHDRAWN, why)
        return None
    unread, facts_changed, may_pass = "", False, False
    if tool.lookups and not is_barred(run, call, caller, stamp):
        [found] = facts.of([call], agent, caller, stamp)
        unread, may_pass = unread_binding_fact(found), facts.may_be_read_later(found)
        facts_changed = not unread and take_in(call, found)
    identify(call, tool)
    decision = pass_gate(run, call, caller, stamp, Precedents([call])).decision
    call.is_write = call.is_write or tool.is_write
    if ending := _ending_before_sending(call, tool, decision, unread):
        if ending[0] == State.FAILED and may_pass and is_worth_holding(call):
            hold_row(call, unread)
        else:
            transitions.end(call, run.session_id, *ending)
        return None
    call.explanation = ""
    if caller.is_service_account:
        call.signers = [asdict(signers) for signers in by_the_rules(call)]
    if not call.decision.demand.covers(decision.demand):
        call.adopt(combine([_from_now(decision, call), call.decision]))
    if voided := _void_signatures(call, facts_changed):
        call.reason = decision.reason
    if caller.is_service_account and call.mode == Mode.BEFORE:
        address([call])  # Its group may have changed since they signed.
    approvers = standing_approvers(call)
    if call.mode == Mode.BEFORE and still_missing(call, approvers):
        transitions.move(call, State.PENDING, no_longer_count=voided)
        return None
    names = [approver.username for approver in approvers]
    sending = replace(dispatch(call, tool, caller, stamp, names), lookups=facts.rounds)
    transitions.move(call, State.SENDING, approvers=names)
    return sending


def _ending_before_sending(
    call: ToolCall, tool: LiveTool, decision: Decision, unread_fact: str
) -> tuple[str, str] | None:
    if decision.mode == Mode.DENY:
        return State.DENIED, decision.reason
    if tool.definition_hash != call.definition_hash:
        return State.WITHDRAWN, _("The tool's definition changed after this call was proposed.")
    if call.rehearsal and (call.is_write or decision.mode != Mode.NONE):
        return State.SIMULATED, ""
    return (State.FAILED, unread_fact) if unread_fact else None


def _void_signatures(call: ToolCall, facts_changed: bool) -> list[str]:
    """Those given without knowing what is known now. The audit chain keeps them."""
    if not facts_changed and not repeats_among([call]):
        return []
    void = (
        call.signatures.all() if facts_changed else call.signatures.exclude(accepts_duplicate=True)
    )
    names = list(void.values_list("user__username", flat=True))
    void.delete()
    return names


def _from_now(decision: Decision, call: ToolCall) -> Decision:
    """A group that is asked only now gets its whole wait before another may stand in for it."""
    waited, asked = math.ceil(call.minutes_waited(timezone.now())), call.decision.demand.signers
    signers = tuple(
        replace(each, escalate_after_minutes=each.escalate_after_minutes + waited)
        if each.escalate_to and each not in asked
        else each
        for each in decision.demand.signers
    )
    return replace(decision, demand=replace(decision.demand, signers=signers))


@transaction.atomic
def record_read(
    run: ActiveRun, call: ToolCall, reply: ToolReply, *, subject: str = ""
) -> StoredBlock:
    leases.hold(run)
    _trace(call, reply, subject)
    _take_reply(call, reply)
    return transitions.answer(call, run.session_id)


def record_builtin(asked: BuiltinCall, result: BuiltinResult) -> StoredBlock:
    asked.row.output = result.output
    reply = ToolReply(Outcome.SUCCEEDED if result.succeeded else Outcome.REFUSED, result.text)
    return record_read(asked.run, asked.row, reply, subject=result.subject)


@transaction.atomic
def record_reply(
    run_id: uuid.UUID, call_id: uuid.UUID, reply: ToolReply, lookups: Sequence[object] = ()
) -> None:
    """What happened is recorded whoever holds the run by now, and however late it comes."""
    run = leases.lock_run(run_id)
    call = ToolCall.objects.get(pk=call_id)
    is_awaited = call.state == State.SENDING
    if not is_awaited and (reply.outcome is Outcome.NO_ANSWER or not call.is_write):
        return
    _trace(call, reply, lookups=lookups)
    if reply.outcome is Outcome.NO_ANSWER:
        transitions.lose_answer(call, run.session_id, reply.text)
    else:
        _take_reply(call, reply, late=not is_awaited)
        if call.review != ToolCall.Review.PENDING:
            transitions.conclude(call, run.session_id)
    transitions.continue_if_ready(run)


def _take_reply(call: ToolCall, reply: ToolReply, *, late: bool = False) -> None:
    call.explanation = ""
    if reply.must_connect:
        call.explanation = request_to_connect(call.tool.partition(".")[0])
    elif reply.outcome is Outcome.NOT_SENT:
        call.explanation = _("The call was not sent: %s.") % reply.text
    elif reply.outcome is Outcome.NO_ANSWER:
        call.explanation = _("No result came back: %s.") % reply.text
    else:
        call.result = reply.text
        if late:
            call.explanation = _("The server's answer came late.")
        if call.mode == Mode.AFTER:
            # Once the model has gone on without the result, there is nothing left to release.
            call.review = ToolCall.Review.WITHHELD if call.answered else ToolCall.Review.PENDING
    transitions.move(call, State.SUCCEEDED if reply.outcome is Outcome.SUCCEEDED else State.FAILED)


def _trace(
    call: ToolCall, reply: ToolReply, subject: str = "", lookups: Sequence[object] = ()
) -> None:
    assert call.sent_at
    insert_trace_step(
        TraceStep(
            run_id=call.run_id,
            kind=TraceStep.Kind.TOOL,
            name=f"{call.tool}: {subject}"[:300] if subject else call.tool,
            succeeded=reply.outcome is Outcome.SUCCEEDED,
            started_at=call.sent_at,
            call=call.pk,
            details={"lookups": lookups} if lookups else None,
        )
    )
