"""One case through the real engine, as a staged rehearsal that is deleted afterwards."""

import asyncio
import uuid
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.live import live_tool
from agents.models import Agent
from agents.skills.pins import LOAD_SKILL, READ_SKILL_FILE
from agents.snapshot import Snapshot
from config.accounts.caller import Caller
from config.core.database import in_database
from config.core.installation import read_live_stamp
from evolution.evaluation.checks import run_checks, tool_keys
from evolution.evaluation.replaying import LiveReads, Replay
from evolution.evaluation.reuse import Conditions
from evolution.evaluation.shapes import CaseContent
from evolution.models import CaseResult, EvalCase
from sessions.engine import leases
from sessions.engine.activating import activate
from sessions.engine.active import ActiveRun
from sessions.engine.blocks import append_block
from sessions.engine.builtins import offered_builtins
from sessions.engine.claiming import claim_run
from sessions.engine.runner import work_apart
from sessions.engine.staging import staged_key
from sessions.files.attaching import marks_for
from sessions.models import Block, Run, Session, ToolCall, TraceStep, UserFile

MAX_CALLS_KEPT = 200
MAX_RESULT_LENGTH = 20_000


@dataclass(frozen=True, slots=True)
class Setting:
    """What the cases of one round have in common."""

    agent: Agent
    snapshot: Snapshot
    caller: Caller
    conditions: Conditions
    session_prefix: str


@dataclass(frozen=True, slots=True)
class Tried:
    result: CaseResult | None = None
    """Not saved yet. None after an outage."""
    cost: Decimal | None = Decimal(0)
    outage: str = ""
    """It quotes nothing of the case, which may be hidden."""


async def try_case(setting: Setting, case: EvalCase, live: LiveReads) -> Tried:
    content = case.content
    run = await in_database(_begin, setting, case, content)
    if isinstance(run, Tried):
        return run
    run.stage = replay = Replay(content.recorded, tool_keys(setting.snapshot), setting.caller, live)
    await _work_on_tree(run)
    tried, calls = await in_database(_collect, setting, case, run, replay)
    if result := tried.result:
        tools = tool_keys(setting.snapshot, offered_builtins(setting.snapshot, run.blocks))
        result.checks = await asyncio.to_thread(
            run_checks, content.checks, result.answer, calls, tools
        )
        if result.error or result.checks:
            result.passed = not result.error and all(each["passed"] for each in result.checks)
    return tried


def forget_rehearsals(agent: Agent, session_prefix: str) -> None:
    Session.objects.filter(agent=agent, rehearsal=True, key__startswith=session_prefix).delete()


@transaction.atomic
def _begin(setting: Setting, case: EvalCase, content: CaseContent) -> ActiveRun | Tried:
    agent, snapshot, now, stamp = setting.agent, setting.snapshot, timezone.now(), read_live_stamp()
    assert setting.caller.id
    for key in snapshot.reachable_tools:
        if (tool := live_tool(stamp, key)).breaker.is_open:  # It would not be offered.
            return Tried(outage=_("The server “%s” keeps failing.") % tool.endpoint.name)
    if not _has_its_files(case, content, setting.caller):
        return Tried(CaseResult(case=case, passed=False, error=_("A file of this case is gone.")))
    # Born deleted, so that no page opens it while it runs.
    session = Session.objects.create(
        user_id=setting.caller.id,
        agent=agent,
        key=f"{setting.session_prefix}{uuid.uuid4()}",
        rehearsal=True,
        deleted_at=now,
    )
    row = Run.objects.create(
        session=session,
        user_id=setting.caller.id,
        draft=snapshot.model_dump(),
        rehearsal=True,
        message_id=str(uuid.uuid4()),
        idempotency_key=staged_key(),
        needs_summary=False,
        deadline_at=now + timedelta(seconds=snapshot.timeout_seconds),
        lease=leases.new_lease(),
    )
    run = activate(row, agent_id=agent.pk, slug=agent.slug, version=None, stamp=stamp)
    run.blocks = [
        append_block(session.pk, row.pk, role, str(uuid.uuid4()), text)
        for role, text in _history(content)
    ]
    notes = list(content.files)
    data = {"files": notes, "marks": marks_for(notes)} if notes else None
    run.blocks.append(
        append_block(session.pk, row.pk, Block.Kind.USER, row.message_id, content.input, data)
    )
    return run


def _history(content: CaseContent) -> list[tuple[str, str]]:
    """Providers want a user's message first, no empty one, and no two answers in a row."""
    turns: list[tuple[str, str]] = []
    for said in content.history:
        if not said.content.strip():
            continue
        if turns and turns[-1][0] == said.role == "assistant":
            turns[-1] = (said.role, f"{turns[-1][1]}\n\n{said.content}")
        else:
            turns.append((said.role, said.content))
    is_greeting = turns and turns[0][0] == "assistant"
    return [("user", "(The conversation begins.)"), *turns] if is_greeting else turns


def _has_its_files(case: EvalCase, content: CaseContent, caller: Caller) -> bool:
    """A case reaches only the files of whoever had its conversation, or the caller's own."""
    if not (ids := {str(note.get("id")) for note in content.files}):
        return True
    owner = case.source_run.user_id if case.source_run else caller.id
    return ids <= set(map(str, UserFile.objects.filter(owner=owner).values_list("pk", flat=True)))


async def _work_on_tree(root: ActiveRun) -> None:
    """Sub-agents, and the parents that they wake, are taken up here and by no web process."""
    working = {asyncio.create_task(work_apart(root, resumed=False))}
    while working:
        ended, working = await asyncio.wait(working, return_when=asyncio.FIRST_COMPLETED)
        for task in ended:
            task.result()
        for run in (
            await in_database(_claim_ready, root.id) if root.agent.snapshot.subagents else ()
        ):
            run.stage = root.stage
            working.add(asyncio.create_task(work_apart(run, resumed=True)))


def _tree(root_id: uuid.UUID) -> Q:
    return Q(pk=root_id) | Q(root=root_id)


def _claim_ready(root_id: uuid.UUID) -> list[ActiveRun]:
    ready = Run.objects.filter(_tree(root_id), status=Run.Status.RUNNING, stopped_at=None, lease="")
    claimed = [claim_run(pk, staged=True) for pk in ready.values_list("pk", flat=True)]
    return [run for run in claimed if run]


def _collect(
    setting: Setting, case: EvalCase, active: ActiveRun, replay: Replay
) -> tuple[Tried, list[ToolCall]]:
    runs = Run.objects.filter(_tree(active.id)).defer("draft").in_bulk()
    root = runs[active.id]
    steps = list(TraceStep.objects.filter(run__in=runs).exclude(kind=TraceStep.Kind.TOOL))
    costs = [step.cost for step in steps if step.succeeded or step.cost is not None]
    cost = None if None in costs else sum(filter(None, costs), Decimal(0))
    if outage := replay.outage or _outage(root, list(runs.values())):
        return Tried(cost=cost or Decimal(0), outage=outage), []
    calls = list(ToolCall.objects.filter(run__in=runs).order_by("created_at", "position"))
    answers = root.blocks.filter(kind=Block.Kind.ASSISTANT).order_by("-pk")
    loaded = [c.arguments.get("name") for c in calls if c.tool in (LOAD_SKILL, READ_SKILL_FILE)]
    assert root.stopped_at
    result = CaseResult(
        case=case,
        key=setting.conditions.key_of(case),
        skills={name: skill for name, skill in setting.conditions.skills.items() if name in loaded},
        answer="" if root.error else answers.values_list("text", flat=True)[0],
        calls=[_kept(call, replay) for call in calls[:MAX_CALLS_KEPT]],
        error=root.error,
        milliseconds=max((root.stopped_at - root.started_at) // timedelta(milliseconds=1), 0),
        steps=sum(step.succeeded and step.kind == TraceStep.Kind.MODEL for step in steps),
        tokens=sum((step.input_tokens or 0) + (step.output_tokens or 0) for step in steps),
        cost=cost,
    )
    return Tried(result, cost), calls


def _outage(root: Run, runs: list[Run]) -> str:
    for run in runs:
        # A provider that refuses the content has answered, and would refuse it again.
        if run.failed_model and not run.blocks.filter(kind=Block.Kind.OMISSION).exists():
            return _("The model “%s” did not answer. Test it on its page.") % run.failed_model
    has_ended = root.status in (Run.Status.COMPLETED, Run.Status.FAILED)
    return "" if has_ended else _("A run was interrupted.")


def _kept(call: ToolCall, replay: Replay) -> dict[str, Any]:
    return {
        "tool": call.tool,
        "arguments": call.arguments,
        "mode": str(call.mode) if call.layer else "none",
        "state": str(call.state),
        "result": (call.result or call.explanation)[:MAX_RESULT_LENGTH],
        "source": replay.sources.get(str(call.pk), ""),
    }
