"""Gathering the present facts about a call and putting them to the gate."""

import hashlib
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from django.utils.translation import gettext as _

from agents.compiled import CompiledTool, VersionKey, compiled_version
from agents.gate import Decision, combine, decide
from agents.live import LiveAgent, LiveTool, live_agent, live_tool
from agents.offering import live_version
from agents.rules.sign_off import Demand, Mode, SignOff
from agents.skills.pins import LOAD_SKILL, READ_SKILL_FILE
from agents.snapshot import Snapshot
from config.accounts.caller import Caller
from config.core import exact_json
from gray_release.assignment import assign
from gray_release.floors import canary_cautions
from sessions.approvals.business_keys import business_key
from sessions.engine.activating import snapshot_of
from sessions.engine.active import ActiveRun
from sessions.engine.planning import not_before_a_plan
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
    if tool.is_write and tool.business_key:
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
    if run.is_planning and tool.is_write:
        return Gated(Decision(Demand(Mode.DENY), 1, not_before_a_plan()), tool)
    pins = [run.agent.tools[call.tool]]
    version = _current_version(run, agent, caller, stamp)
    if version and version != run.version:
        current = live_version(stamp, version).tools.get(call.tool)
        if current is None:
            reason = _("The agent's current version no longer has %s.") % call.tool
            return Gated(Decision(Demand(Mode.DENY), 1, reason), tool)
        pins.append(current)
    decisions, is_capped = [], False
    for whose, its_pins in [(agent, pins), *_ancestors_say(run, pins[0], caller, stamp)]:
        caps = [cap for pin in its_pins for cap in pin.caps]
        is_capped |= bool(caps)
        history = precedents.history_of(call, tool, whose.id, caps)
        decided = [
            decide(
                pin,
                agent=whose,
                tool=tool,
                caller=caller,
                arguments=call.arguments,
                history=history,
            )
            for pin in its_pins
        ]
        decisions += [each for each in decided if whose is agent or each.mode != Mode.NONE]
    decisions += [Decision(Demand(Mode.BEFORE), 2, why) for why in _on_trial(run, tool, stamp)]
    return Gated(combine(decisions), tool, is_capped)


def _current_version(
    run: ActiveRun, agent: LiveAgent, caller: Caller, stamp: uuid.UUID
) -> VersionKey | None:
    """The one that this person would get now. A sub-agent is never a candidate."""
    if run.rehearsal:
        return None
    is_root = agent.slug == (run.ancestors[-1] if run.ancestors else run).agent_slug
    return assign(agent, caller, stamp).agent.version if is_root else agent.version


def _on_trial(run: ActiveRun, tool: LiveTool, stamp: uuid.UUID) -> Iterable[str]:
    """A candidate's floors last until it is promoted, and hold for its sub-agents too."""
    if not run.is_candidate:
        return ()
    root = run.ancestors[-1] if run.ancestors else run
    agent = live_agent(stamp, root.agent_slug)
    assert agent
    if agent.version is None or root.version in (None, agent.version):
        return ()

    def loaded_skills() -> set[str]:
        loads = ToolCall.objects.filter(
            run__session=run.session_id, tool__in=[LOAD_SKILL, READ_SKILL_FILE]
        )
        return {used["digest"] for used in loads.values_list("output", flat=True) if used}

    stable = compiled_version(agent.version).snapshot
    return canary_cautions(tool, run.agent.snapshot, stable, loaded_skills)


def _ancestors_say(
    run: ActiveRun, pin: CompiledTool, caller: Caller, stamp: uuid.UUID
) -> Iterator[tuple[LiveAgent, list[CompiledTool]]]:
    """What each agent above has set explicitly. Where it is silent, it demands nothing."""
    for ancestor in run.ancestors:
        agent = live_agent(stamp, ancestor.agent_slug)
        assert agent
        if agent.slug != run.agent_slug:
            snapshots = [snapshot_of(ancestor)]
            version = _current_version(run, agent, caller, stamp)
            if version and version != ancestor.version:
                snapshots.append(compiled_version(version).snapshot)
            yield agent, [_explicit(snapshot, pin) for snapshot in snapshots]


def _explicit(snapshot: Snapshot, pin: CompiledTool) -> CompiledTool:
    setting = next((own.approval for own in snapshot.tools if own.key == pin.key), None)
    return replace(
        pin,
        approval=setting or SignOff(mode=Mode.NONE),
        rules=tuple(rule for rule in snapshot.approval_rules if rule.tool == pin.key),
        caps=tuple(cap for cap in snapshot.caps if cap.tool == pin.key),
    )
