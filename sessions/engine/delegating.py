"""Handing a task to a sub-agent. It is a run of its own, in a session that no list shows.

The parent's call is under way until that run ends. Meanwhile the parent holds no lease.
"""

import uuid
from datetime import timedelta

from django.utils import timezone
from django.utils.translation import gettext as _

from agents.live import live_agent
from agents.models import AgentVersion
from agents.snapshot import MAX_DELEGATION_DEPTH, SubagentPin
from config.accounts.caller import Caller
from config.core import broadcast
from sessions.approvals import transitions
from sessions.engine import leases
from sessions.engine.active import ActiveRun
from sessions.engine.blocks import append_block
from sessions.engine.planning import not_before_a_plan
from sessions.engine.staging import staged_key
from sessions.files.attaching import files_in, marks_for
from sessions.models import Block, Run, Session, ToolCall

State = ToolCall.State

MAX_AT_ONCE = 8


class _Refused(Exception):
    pass


def delegate(run: ActiveRun, calls: list[ToolCall], caller: Caller, stamp: uuid.UUID) -> bool:
    """Start a run for each of these calls that is to a sub-agent. True if any was started."""
    pins = {pin.offered_as: pin for pin in run.agent.snapshot.subagents}
    asked = [call for call in calls if call.tool in pins and call.state == State.SENDING]
    for count, call in enumerate(asked):
        try:
            if count >= MAX_AT_ONCE:
                raise _Refused(_("At most %d sub-agents work at once.") % MAX_AT_ONCE)
            _start(run, call, pins[call.tool], _version_for(run, pins[call.tool], caller, stamp))
            call.state = State.RUNNING
        except _Refused as refusal:
            call.state, call.explanation = State.DENIED, str(refusal)
    return any(call.state == State.RUNNING for call in asked)


def _version_for(
    run: ActiveRun, pin: SubagentPin, caller: Caller, stamp: uuid.UUID
) -> AgentVersion | None:
    """None for one that the agent declares itself."""
    if run.is_planning:
        raise _Refused(not_before_a_plan())
    if len(run.ancestors) >= MAX_DELEGATION_DEPTH:
        raise _Refused(_("Sub-agents are nested at most %d deep.") % MAX_DELEGATION_DEPTH)
    agent = live_agent(stamp, pin.agent or run.agent_slug)
    if agent is None or not agent.admits(caller):
        parts = {"person": caller.username, "agent": pin.name}
        raise _Refused(_("%(person)s has no access to the agent %(agent)s.") % parts)
    if agent.stop_reason is not None:
        raise _Refused(_("A stop switch is on: %s") % agent.stop_reason)
    return AgentVersion.objects.get(agent=agent.id, number=pin.version) if pin.agent else None


def _start(run: ActiveRun, call: ToolCall, pin: SubagentPin, version: AgentVersion | None) -> None:
    session = Session.objects.create(
        user_id=run.user_id,
        agent_id=version.agent_id if version else run.agent_id,
        parent_id=run.session_id,
        key=str(uuid.uuid4()),
        rehearsal=run.rehearsal,
        title=pin.name,
        deleted_at=timezone.now() if run.stage else None,
    )
    seconds = (version.snapshot if version else run.agent.snapshot).timeout_seconds
    own_version = run.version.id if run.version else None
    child = Run.objects.create(
        session=session,
        parent_id=run.id,
        root_id=run.root_id or run.id,
        subagent="" if version else pin.name,
        is_candidate=run.is_candidate,
        user_id=run.user_id,
        version_id=version.pk if version else own_version,
        draft=None if version else run.draft,
        rehearsal=run.rehearsal,
        message_id=str(call.pk),
        traceparent=run.traceparent,
        idempotency_key=staged_key() if run.stage else "",
        deadline_at=timezone.now() + timedelta(seconds=seconds),
    )
    task = call.arguments["task"]
    append_block(session.pk, child.pk, Block.Kind.USER, child.message_id, task, _files(run))
    broadcast.send_on_commit(leases.CLAIMABLE, run=str(child.pk))


def _files(run: ActiveRun) -> dict[str, object] | None:
    """It gets the user's files, so that no model has to retell them."""
    notes = list({note["id"]: note for note in files_in(b.data for b in run.blocks)}.values())
    return {"files": notes, "marks": marks_for(notes)} if notes else None


def report_to_parent(run_id: uuid.UUID, *, answer: str = "", error: str = "") -> None:
    """For a run that has just ended, under the lock of its tree. A root has nobody to tell."""
    run = Run.objects.select_related("parent").get(pk=run_id)
    if run.parent is None:
        return
    call = ToolCall.objects.get(pk=uuid.UUID(run.message_id))
    if call.state == State.RUNNING:
        call.result = answer
        state = State.FAILED if error else State.SUCCEEDED
        transitions.end(call, run.parent.session_id, state, error)
        leases.restate_parked(run.parent.pk)
        run.parent.refresh_from_db()
        transitions.continue_if_ready(run.parent)
