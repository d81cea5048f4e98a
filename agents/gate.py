"""The gate, which every tool call passes. It is a pure function: it reads and changes nothing.

1. Stop switches, access, scopes and grants, caps and the like deny.
2. Catalogue rules, duplicates and other cautions set a floor.
3. The agent's rules decide: the strictest of all that match.
4. Otherwise the agent's setting for the tool decides.
5. Otherwise the tool's effect does.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from django.utils.translation import gettext as _

from agents.business.scope import out_of_scope
from agents.compiled import CompiledTool
from agents.live import LiveAgent, LiveTool
from agents.rules.conditions import Match
from agents.rules.context import with_context
from agents.rules.fields import exact_sum
from agents.rules.rule import Rule
from agents.rules.sign_off import Demand, Mode, strictest
from config.accounts.caller import Caller


@dataclass(frozen=True, slots=True)
class History:
    """What other calls, and other systems, say about this one."""

    equal_write_unknown: bool = False
    equal_write_sent_recently: bool = False
    equal_write_waiting: bool = False
    used_today: Mapping[str, Decimal] = field(default_factory=dict)
    """By a cap's field; the empty name holds the count of calls."""
    cautions: tuple[str, ...] = ()
    """Further reasons for which a person must approve it first."""
    facts: Mapping[str, Any] = field(default_factory=dict)
    batch: Mapping[str, Any] | None = None


@dataclass(frozen=True, slots=True)
class Decision:
    demand: Demand
    layer: int
    reason: str

    @property
    def mode(self) -> Mode:
        return self.demand.mode


NO_HISTORY = History()


def decide(
    pinned: CompiledTool,
    *,
    agent: LiveAgent,
    tool: LiveTool,
    caller: Caller,
    arguments: object,
    history: History = NO_HISTORY,
) -> Decision:
    for reason in _denials(pinned, agent, tool, caller, arguments, history):
        return Decision(Demand(Mode.DENY), 1, reason)
    has_rules = tool.catalogue_rules or pinned.rules
    tested = with_context(arguments, history.facts, history.batch) if has_rules else arguments
    floors = [decision for decision, _sure in _matching(tool.catalogue_rules, tested, layer=2)]
    floors += [Decision(Demand(Mode.BEFORE), 2, reason) for reason in history.cautions]
    if history.equal_write_sent_recently:
        reason = _("An equal write was sent in the last 24 hours.")
        floors.append(Decision(Demand(Mode.BEFORE), 2, reason))
    elif history.equal_write_waiting:
        reason = _("An equal write was requested just before this one, and may be sent too.")
        floors.append(Decision(Demand(Mode.BEFORE), 2, reason))
    matches = list(_matching(pinned.rules, tested, layer=3))
    own = [decision for decision, _sure in matches]
    if not any(sure for _decision, sure in matches):
        own.append(without_rules(pinned, tool))
    return combine([*own, *floors])


def combine(decisions: Sequence[Decision]) -> Decision:
    """The strictest demand, with the reasons that led to it."""
    if len(decisions) == 1:
        return decisions[0]
    demand = strictest(decision.demand for decision in decisions)
    deciding = [
        decision
        for decision in decisions
        if decision.mode == demand.mode or (demand.signers and decision.demand.signers)
    ]
    # A default that a rule outdoes explains nothing.
    if any(decision.demand.signers for decision in deciding):
        deciding = [d for d in deciding if d.layer < 4 or d.demand.signers]
    layer = next((d.layer for d in deciding if d.demand.covers(demand)), None)
    reasons = dict.fromkeys(decision.reason for decision in deciding)
    reason = " ".join([*reasons, *_what_is_overruled(deciding, demand)])
    return Decision(demand, layer or min(d.layer for d in deciding), reason)


def _what_is_overruled(deciding: Sequence[Decision], demand: Demand) -> Iterator[str]:
    """A signer must not count on a later review or on a deputy that will not come."""
    if demand.mode == Mode.BEFORE and any(d.mode == Mode.AFTER for d in deciding):
        yield _("As it needs approval first, the reviewers sign now: its result is not reviewed.")
    escalating = {s.group for d in deciding for s in d.demand.signers if s.escalate_to}
    for signers in demand.signers:
        if signers.group in escalating and not signers.escalate_to:
            yield _("The rules differ on who may stand in for %s, so nobody may.") % signers.group


def _denials(
    pinned: CompiledTool,
    agent: LiveAgent,
    tool: LiveTool,
    caller: Caller,
    arguments: object,
    history: History,
) -> Iterator[str]:
    for stop_reason in (agent.stop_reason, tool.stop_reason):
        if stop_reason is not None:
            yield _("A stop switch is on: %s") % stop_reason
    if not tool.available:
        yield _("%s is offline or disabled.") % tool.key
    if tool.definition_hash != pinned.definition_hash:
        yield (
            _("The server has changed %s, and this version cannot use it as it is now.") % tool.key
        )
    if not agent.admits(caller):
        yield _("%s has no access to this agent.") % caller.username
    yield from out_of_scope(agent, tool, caller, arguments)
    if history.equal_write_unknown:
        yield _("An equal write was sent before, and nobody has yet recorded whether it happened.")
    for cap in pinned.caps:
        share = cap.share_of(arguments)
        if share is None:
            yield _("“%s” has a daily cap, so it must be given as a number.") % cap.field
        elif exact_sum([history.used_today.get(cap.field, Decimal(0)), share]) > cap.per_day:
            yield _("This call would exceed a cap. %s") % cap.sentence()


def _matching(
    rules: Sequence[Rule], arguments: object, *, layer: int
) -> Iterator[tuple[Decision, bool]]:
    """Each rule that matches or may match, and whether it surely does."""
    for rule in rules:
        match = rule.test(arguments)
        if match is not Match.NO:
            parts = [rule.sentence(), rule.reason]
            if match is Match.DOUBT:
                parts.append(_("(The arguments leave this in doubt, so the rule applies.)"))
            yield Decision(rule.demand, layer, " ".join(filter(None, parts))), match is Match.YES


def without_rules(pinned: CompiledTool, tool: LiveTool) -> Decision:
    if pinned.approval:
        parts = {"tool": tool.key, "demand": pinned.approval.demand.phrase()}
        reason = _("The agent's setting for %(tool)s is to %(demand)s.") % parts
        return Decision(pinned.approval.demand, 4, reason)
    if tool.is_write:
        reason = _("%s can change another system, so it needs approval first.") % tool.key
        return Decision(Demand(Mode.BEFORE), 5, reason)
    return Decision(Demand(Mode.NONE), 5, _("%s only reads.") % tool.key)
