"""Before publishing: which of an agent's recent calls would the draft treat differently?"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.http import HttpRequest
from django.utils import timezone

from agents.admin.snapshots import review_section
from agents.gate import Decision, History
from agents.models import Agent
from agents.rules.fields import exact_sum
from agents.rules.sign_off import Demand, Mode
from agents.simulation import BEFORE_THE_GATE, Simulation
from agents.snapshot import Snapshot
from config.accounts.caller import Caller
from config.core import audit
from sessions.approvals.readable import readable
from sessions.models import ToolCall

MAX_CALLS = 1000
MAX_DAYS = 30
MAX_LISTED = 50

_USES_A_CAP = (ToolCall.State.SENDING, ToolCall.State.SUCCEEDED, ToolCall.State.UNKNOWN)


@dataclass(frozen=True, slots=True)
class Change:
    call_id: UUID
    requester_id: int
    tool: str
    live: Decision
    draft: Decision

    @property
    def is_looser(self) -> bool:
        return not self.draft.demand.covers(self.live.demand)


class _Replay:
    """Calls, oldest first, under one snapshot. Those that were sent use up its daily caps."""

    def __init__(self, agent: Agent, snapshot: Snapshot) -> None:
        self._simulation = Simulation(agent, snapshot, ignore_stops=True)
        self._used: dict[tuple[str, date], dict[str, Decimal]] = defaultdict(dict)

    def decide(self, call: ToolCall) -> Decision:
        day = timezone.localdate(call.sent_at or call.created_at, timezone.get_default_timezone())
        used = self._used[call.tool, day]
        decision = self._simulation.decide(call.tool, call.arguments, History(used_today=used))
        if decision.mode != Mode.DENY and call.state in _USES_A_CAP:
            caps = {cap.field: cap for cap in self._simulation.tools[call.tool].caps}
            for field, cap in caps.items():
                share = cap.share_of(call.arguments) or Decimal(0)
                used[field] = exact_sum([used.get(field, Decimal(0)), share])
        return decision


def recent_calls(agent: Agent) -> list[UUID]:
    since = timezone.now() - timedelta(days=MAX_DAYS)
    real = agent.calls.filter(created_at__gte=since, rehearsal=False).exclude(layer=BEFORE_THE_GATE)
    return list(real.order_by("-created_at").values_list("pk", flat=True)[:MAX_CALLS])


def changes_in(ids: list[UUID], agent: Agent, live: Snapshot, draft: Snapshot) -> Iterator[Change]:
    under_live, under_draft = _Replay(agent, live), _Replay(agent, draft)
    calls = ToolCall.objects.filter(pk__in=ids).defer("result", "explanation", "reason")
    for call in calls.order_by("created_at", "position").iterator(chunk_size=50):
        before, after = under_live.decide(call), under_draft.decide(call)
        if _essence(before) != _essence(after):
            yield Change(call.pk, call.requester_id, call.tool, before, after)


def _essence(decision: Decision) -> Demand:
    return Demand(decision.mode, decision.demand.signers)


@review_section("agents/replay.html")
def replay(request: HttpRequest, agent: Agent, draft: Snapshot) -> dict[str, Any] | None:
    if agent.current_version is None:
        return None
    viewer, ids = Caller.of(request.user), recent_calls(agent)
    newest_first = list(changes_in(ids, agent, agent.current_version.snapshot, draft))[::-1]
    changes = sorted(newest_first, key=lambda change: not change.is_looser)
    kinds = Counter((c.is_looser, c.tool, _essence(c.live), _essence(c.draft)) for c in changes)
    visible = [c for c in changes if viewer.may_read_conversations or c.requester_id == viewer.id]
    listed = visible[:MAX_LISTED]
    if of_others := [str(c.call_id) for c in listed if c.requester_id != viewer.id]:
        audit.record("replay.read", agent, actor=viewer.username, details={"calls": of_others})
    calls = ToolCall.objects.select_related("requester").in_bulk([c.call_id for c in listed])
    return {
        "replayed": len(ids),
        "changed": len(changes),
        "kinds": [(*kind, count) for kind, count in kinds.items()],
        "listed": [(c, calls[c.call_id], readable(calls[c.call_id].arguments)) for c in listed],
        "not_listed": len(visible) - len(listed),
        "withheld": len(changes) - len(visible),
        "max_calls": MAX_CALLS,
        "max_days": MAX_DAYS,
    }
