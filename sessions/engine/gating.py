"""Gathering the present facts about a call and putting them to the gate."""

import hashlib
import uuid
from dataclasses import dataclass, replace
from typing import Any

from django.utils.translation import gettext as _

from agents.gate import Decision, combine, decide
from agents.live import LiveTool, live_agent, live_tool
from agents.offering import live_version
from agents.rules.sign_off import Demand, Mode
from config.accounts.caller import Caller
from config.core import exact_json
from sessions.approvals.business_keys import business_key
from sessions.engine.active import ActiveRun
from sessions.engine.precedents import Precedents
from sessions.models import ToolCall


@dataclass(frozen=True, slots=True)
class Gated:
    decision: Decision
    tool: LiveTool
    is_capped: bool = False


def identify(call: ToolCall, tool: LiveTool) -> None:
    """Set what its duplicates are found by."""
    call.fingerprint = call.fingerprint or _fingerprint(tool, call.arguments)
    if tool.is_write:
        call.business_key = business_key(tool.key, tool.business_key, call.arguments)


def _fingerprint(tool: LiveTool, arguments: dict[str, Any]) -> str:
    """An argument that is null, or has its default value, is the same as one that is left out."""
    declared = tool.input_schema.get("properties") or {}
    defaults = {name: s.get("default") for name, s in declared.items() if isinstance(s, dict)}
    stated = {name: v for name, v in arguments.items() if v not in (None, defaults.get(name))}
    return hashlib.sha256(exact_json.canonical([tool.key, stated])).hexdigest()


def is_barred(run: ActiveRun, call: ToolCall, caller: Caller, stamp: uuid.UUID) -> bool:
    """Whether it is denied whatever its facts are, so that they are not to be read."""
    agent, tool = live_agent(stamp, run.agent_slug), live_tool(stamp, call.tool)
    assert agent
    pin = replace(run.agent.tools[call.tool], rules=())
    tool = replace(tool, catalogue_rules=())
    return decide(pin, agent=agent, tool=tool, caller=caller, arguments=call.arguments).layer == 1


def pass_gate(
    run: ActiveRun, call: ToolCall, caller: Caller, stamp: uuid.UUID, precedents: Precedents
) -> Gated:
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
    history = precedents.history_of(call, tool, caps)
    decisions = [
        decide(
            pin, agent=agent, tool=tool, caller=caller, arguments=call.arguments, history=history
        )
        for pin in pins
    ]
    return Gated(combine(decisions), tool, bool(caps))
