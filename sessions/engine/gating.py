"""Gathering the present facts about a call and putting them to the gate."""

import hashlib
import uuid
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import Any

from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.gate import NO_HISTORY, Decision, History, combine, decide
from agents.live import LiveTool, live_agent, live_tool
from agents.offering import live_version
from agents.rules.caps import CapSpec
from agents.rules.fields import exact_sum
from agents.rules.sign_off import Demand, Mode
from config.accounts.caller import Caller
from config.core import exact_json
from sessions.engine.active import ActiveRun
from sessions.models import ToolCall

State = ToolCall.State

DUPLICATE_WINDOW = timedelta(hours=24)
UNSENT = {State.PENDING, State.APPROVED}


@dataclass(frozen=True, slots=True)
class Gated:
    decision: Decision
    tool: LiveTool
    is_capped: bool = False


def fingerprint(tool: LiveTool, arguments: dict[str, Any]) -> str:
    """An argument that is null, or has its default value, is the same as one that is left out."""
    declared = tool.input_schema.get("properties") or {}
    defaults = {name: s.get("default") for name, s in declared.items() if isinstance(s, dict)}
    stated = {name: v for name, v in arguments.items() if v not in (None, defaults.get(name))}
    return hashlib.sha256(exact_json.canonical([tool.key, stated])).hexdigest()


def pass_gate(run: ActiveRun, call: ToolCall, caller: Caller, stamp: uuid.UUID) -> Gated:
    """The stricter of what the run's own version and the current one demand."""
    agent, tool = live_agent(stamp, run.agent_slug), live_tool(stamp, call.tool)
    assert agent
    pins = [run.agent.tools[call.tool]]
    if agent.version and agent.version != run.version and not run.rehearsal:
        current = live_version(stamp, agent.version).tools.get(call.tool)
        if current is None:
            reason = _("The agent's current version no longer has %s.") % call.tool
            return Gated(Decision(Demand(Mode.DENY), 1, reason), tool)
        pins.append(current)
    caps = [cap for pin in pins for cap in pin.caps]
    is_write = call.is_write or tool.is_write
    history = history_of(call, caps, is_write=is_write) if caps or is_write else NO_HISTORY
    decisions = [
        decide(
            pin, agent=agent, tool=tool, caller=caller, arguments=call.arguments, history=history
        )
        for pin in pins
    ]
    return Gated(combine(decisions), tool, bool(caps))


def history_of(call: ToolCall, caps: list[CapSpec], *, is_write: bool) -> History:
    states: set[str] = set()
    if is_write:
        recent = Q(sent_at__gte=timezone.now() - DUPLICATE_WINDOW) | Q(state=State.UNKNOWN)
        if not call.state:  # Being proposed. Of two twins, the later one carries the warning.
            recent |= Q(state__in=UNSENT)
        equal = ToolCall.objects.filter(recent, is_write=True, fingerprint=call.fingerprint)
        equal = equal.exclude(ToolCall.NEVER_LEFT)
        states = set(equal.exclude(pk=call.pk).values_list("state", flat=True).distinct())
    return History(
        equal_write_unknown=State.UNKNOWN in states,
        equal_write_sent_recently=bool(states - UNSENT),
        equal_write_waiting=bool(states & UNSENT),
        used_today=_used_today(call, caps),
    )


def _used_today(call: ToolCall, caps: list[CapSpec]) -> dict[str, Decimal]:
    """Whatever may have happened counts. Only a call that surely failed gives its share back."""
    midnight = timezone.localtime(timezone=timezone.get_default_timezone()).replace(
        hour=0, minute=0, second=0, microsecond=0
    )
    sent = ToolCall.objects.filter(
        agent=call.agent_id,
        tool=call.tool,
        sent_at__gte=midnight,
        state__in=[State.SENDING, State.SUCCEEDED, State.UNKNOWN],
        rehearsal=False,
    )
    arguments = sent.values_list("arguments", flat=True)
    return {
        cap.field: exact_sum([cap.share_of(each) or Decimal(0) for each in arguments])
        if cap.field
        else Decimal(sent.count())
        for cap in caps
    }
