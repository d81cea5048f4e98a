"""Whether a change of version loosens approval. It does, unless it is provably as strict.

The proof is cautious: it may call a harmless change looser, and never the other way round.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from django.utils.translation import gettext as _

from agents.models import Agent, PinnedTool
from agents.rules.caps import CapSpec
from agents.rules.conditions import Condition, Op
from agents.rules.rule import Rule
from agents.rules.sign_off import Demand, Mode, strictest
from agents.snapshot import Snapshot
from config.core import exact_json
from config.core.models import AuditEntry
from mcp_servers.models import Effect, Tool

_ABOVE, _BELOW = (Op.GT, Op.GTE), (Op.LT, Op.LTE)


@dataclass(frozen=True, slots=True)
class _Policy:
    """One version's say on one tool."""

    rules: Sequence[Rule]
    otherwise: Demand
    caps: Sequence[CapSpec]

    @classmethod
    def of(cls, snapshot: Snapshot | None, key: str, effect: str) -> "_Policy":
        by_effect = Demand(Mode.NONE if effect == Effect.READ else Mode.BEFORE)
        pin = next((pin for pin in snapshot.tools if pin.key == key), None) if snapshot else None
        if snapshot is None or pin is None:
            return cls((), by_effect, ())
        return cls(
            [rule for rule in snapshot.approval_rules if rule.tool == key],
            pin.approval.demand if pin.approval else by_effect,
            [cap for cap in snapshot.caps if cap.tool == key],
        )

    def at_least_where(self, when: Sequence[Condition]) -> Demand:
        """What the rules surely demand of every call that meets these conditions."""
        matching = [rule.demand for rule in self.rules if implies(when, rule.when)]
        return strictest([Demand(Mode.NONE), *matching])

    def decides_by_rule_where(self, when: Sequence[Condition]) -> bool:
        return any(implies(when, rule.when) for rule in self.rules)

    def always_covers(self, demand: Demand) -> bool:
        return all(
            each.covers(demand) for each in (self.otherwise, *(r.demand for r in self.rules))
        )


def loosenings(old: Snapshot | None, new: Snapshot, agent: Agent | None = None) -> list[str]:
    """A sentence for each way in which `new` may let more through. `old` is None at first.

    Give the `agent` when `old` is its live version. A tool that comes back is then compared with
    how it was last live, or dropping it and binding it again would shed its rules unseen.
    """
    tools = Tool.objects.by_key(pin.key for pin in new.tools)
    kept = {pin.key for pin in old.tools} if old else set()
    absent = [tool for key, tool in tools.items() if key not in kept]
    last_live = _last_live_with(absent, agent) if agent and absent else {}
    return loosenings_given(old, new, {key: tool.effect for key, tool in tools.items()}, last_live)


def _last_live_with(tools: Sequence[Tool], agent: Agent) -> dict[str, Snapshot]:
    # Rollbacks make versions live out of order, and only the audit log has that order.
    moves = AuditEntry.objects.filter(
        subject_type=agent._meta.label_lower,
        subject_id=str(agent.pk),
        action__in=("agent.published", "agent.rolled_back"),
    ).order_by("number")
    went_live = {move.payload["after"]: move.number for move in moves if move.payload}
    pins = PinnedTool.objects.filter(version__agent=agent, tool__in=tools)
    pairs = pins.values_list("tool_id", "version__number")
    latest = dict(sorted(pairs, key=lambda pair: (went_live.get(pair[1], 0), pair[1])))
    snapshots = {v.number: v.snapshot for v in agent.versions.filter(number__in=latest.values())}
    return {tool.key: snapshots[latest[tool.pk]] for tool in tools if tool.pk in latest}


def loosenings_given(
    old: Snapshot | None,
    new: Snapshot,
    effects: Mapping[str, str],
    last_live: Mapping[str, Snapshot] | None = None,
) -> list[str]:
    found: list[str] = []
    for pin in new.tools:
        effect = effects.get(pin.key, Effect.UNCLASSIFIED)
        before = (last_live or {}).get(pin.key, old)
        found += _of_tool(
            pin.key, _Policy.of(before, pin.key, effect), _Policy.of(new, pin.key, effect)
        )
    return found


def _of_tool(key: str, old: _Policy, new: _Policy) -> Iterator[str]:
    for rule in old.rules:
        still_holds = new.at_least_where(rule.when).covers(rule.demand)
        if not still_holds and not new.always_covers(rule.demand):
            yield _("This rule is gone or weaker: %s") % rule.sentence()
    for rule in new.rules:
        was_under_a_rule = old.decides_by_rule_where(rule.when)
        if not was_under_a_rule and not new.at_least_where(rule.when).covers(old.otherwise):
            parts = {"rule": rule.sentence(), "before": old.otherwise.phrase()}
            yield _("%(rule)s Until now, it was: %(before)s.") % parts
    setting_is_used = not (old.decides_by_rule_where(()) or new.decides_by_rule_where(()))
    if setting_is_used and not new.otherwise.covers(old.otherwise):
        parts = {"tool": key, "now": new.otherwise.phrase(), "before": old.otherwise.phrase()}
        yield _("Where no rule matches %(tool)s: %(now)s. Until now, it was: %(before)s.") % parts
    for cap in old.caps:
        if not any(kept.field == cap.field and kept.per_day <= cap.per_day for kept in new.caps):
            yield _("This cap is gone or higher: %s") % cap.sentence()


def implies(narrow: Sequence[Condition], wide: Sequence[Condition]) -> bool:
    """Whether `wide` matches at least as surely as `narrow`, whatever the arguments."""
    return all(any(_one_implies(known, wanted) for known in narrow) for wanted in wide)


def _one_implies(known: Condition, wanted: Condition) -> bool:
    if (known.field, known.over) != (wanted.field, wanted.over):
        return False
    for direction, sign in ((_ABOVE, 1), (_BELOW, -1)):
        if known.op in direction and wanted.op in direction:
            order = int(Decimal(known.value).compare(Decimal(wanted.value))) * sign
            return order > 0 or (order == 0 and (known.op, wanted.op) != direction[::-1])
    known_values, wanted_values = _values(known), _values(wanted)
    if {known.op, wanted.op} <= {Op.EQ, Op.IN}:
        return known_values <= wanted_values
    if {known.op, wanted.op} <= {Op.NE, Op.NOT_IN}:
        return known_values >= wanted_values
    return known.op == wanted.op and known_values == wanted_values


def _values(condition: Condition) -> set[bytes]:
    # As JSON, because Python takes true and 1 for the same value.
    values = condition.value if isinstance(condition.value, list) else [condition.value]
    return {exact_json.encode(value) for value in values}
