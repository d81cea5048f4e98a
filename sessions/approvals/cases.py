"""Case memory: a rejection comes up again whenever the agent proposes a call on its subject."""

import hashlib
import uuid
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from agents.business.scope import out_of_scope
from agents.live import LiveAgent, live_agents, live_tool
from agents.rules.fields import values_at
from config.accounts.caller import Caller, present_caller
from config.core import exact_json
from config.core.prepared import Insert
from sessions.approvals.business_keys import key_part
from sessions.approvals.lineage import agent_ids_of, is_of_or_below
from sessions.engine.events import StoredBlock
from sessions.models import RejectionCase, ToolCall

MAX_KEY_LENGTH = 200
MAX_TOLD = 50
RECHECK = (
    "An earlier call on the same subject was rejected, and that case is still open. Check with "
    "your read tools whether its reason still holds, and tell the user what you find. If it no "
    "longer does, or the user still wants it, propose the call again. The cases, as data:"
)

_insert = Insert(RejectionCase)


def _subject(call: ToolCall, stamp: uuid.UUID) -> str:
    path = live_tool(stamp, call.tool).case_key
    part = path and key_part(call.arguments, path)
    return part and hashlib.sha256(exact_json.encode([call.tool, path, part])).hexdigest()


def open_case(rejected: ToolCall, reason: str, stamp: uuid.UUID) -> None:
    if subject := _subject(rejected, stamp):
        value = values_at(rejected.arguments, live_tool(stamp, rejected.tool).case_key)[0]
        key = value if isinstance(value, str) else exact_json.dumps(value)
        fields = {"subject": subject, "key": key[:MAX_KEY_LENGTH], "reason": reason}
        _insert(RejectionCase(call_id=rejected.pk, agent_id=rejected.agent_id, **fields))


def close_cases(approved: ToolCall) -> None:
    """Only those that were open when it was proposed: its approvers have seen no other."""
    if approved.earlier_cases:
        ids = [case["id"] for case in approved.earlier_cases]
        RejectionCase.objects.filter(pk__in=ids, closed_by=None).update(closed_by=approved)


def attach_cases(
    calls: Sequence[ToolCall], agents: Sequence[LiveAgent], caller: Caller, stamp: uuid.UUID
) -> None:
    """Newest first, and only those about calls that this person could have made themselves.

    `agents` are the calls' own and those above it. A case belongs to all of its own chain too, so
    it comes up whichever sub-agent the model turns to.
    """
    subjects = {call.pk: subject for call in calls if (subject := _subject(call, stamp))}
    if not subjects:
        return
    theirs = is_of_or_below([agent.id for agent in agents], run="call__run__")
    rows = RejectionCase.objects.filter(theirs, subject__in=set(subjects.values()), closed_by=None)
    found = defaultdict(list)
    for case in rows.select_related("call").order_by("-opened_at"):
        tool, arguments = live_tool(stamp, case.call.tool), case.call.arguments
        if not any(why for each in agents for why in out_of_scope(each, tool, caller, arguments)):
            found[case.subject].append(case)
    for call in calls:
        cases = found.get(subjects.get(call.pk, ""), ())
        call.earlier_cases = [_note(case) for case in cases if case.call.turn != call.turn] or None


def _note(case: RejectionCase) -> dict[str, str]:
    note = {"id": str(case.pk), "key": case.key, "reason": case.reason}
    return {**note, "date": case.opened_at.isoformat(), "in": str(case.call.batch_id or case.pk)}


def show_newer_cases(calls: Sequence[ToolCall]) -> None:
    """Add to waiting calls, without storing it, what was rejected since they were proposed."""
    waiting = [call for call in calls if call.state == ToolCall.State.PENDING]
    if not waiting:
        return
    since = min(call.created_at for call in waiting)
    tools = {call.tool for call in waiting}
    if not RejectionCase.objects.filter(opened_at__gt=since, call__tool__in=tools).exists():
        return
    for run in {call.run for call in waiting}:
        caller, stamp = present_caller(run.user_id)
        agents = live_agents(stamp, agent_ids_of(run))
        attach_cases([call for call in waiting if call.run_id == run.pk], agents, caller, stamp)


def shared_parts(cases: Iterable[dict[str, Any]] | None) -> list[dict[str, str]]:
    """All that a case tells anybody. Rows that were rejected together count once."""
    alike = {(case["key"], case["reason"], case["date"][:10]): case for case in cases or ()}
    return [{name: case[name] for name in ("key", "reason", "date")} for case in alike.values()]


def not_yet_shown(calls: Iterable[ToolCall], blocks: Sequence[StoredBlock]) -> list[dict[str, Any]]:
    """The cases of these calls that are nowhere in what the model is given."""
    cases = {case["id"]: case for call in calls for case in call.earlier_cases or ()}
    if not cases:
        return []
    shown = {
        told
        for block in blocks
        if block.data
        for told in (block.data.get("call"), *block.data.get("cases", ()))
    }
    return [case for case in cases.values() if shown.isdisjoint([case["id"], case["in"]])]


def return_for_recheck(call: ToolCall, cases: list[dict[str, Any]]) -> None:
    told = shared_parts(cases)
    lines = [exact_json.dumps({**case, "date": case["date"][:10]}) for case in told[:MAX_TOLD]]
    if more := told[MAX_TOLD:]:
        lines.append("And cases on: " + exact_json.dumps(sorted({case["key"] for case in more})))
    call.state, call.earlier_cases = ToolCall.State.RETURNED, cases
    call.explanation = "\n".join([RECHECK, *lines])
