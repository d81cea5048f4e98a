"""What a version demands of one tool's calls, and where another version demands less."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from django.utils.translation import gettext as _

from agents.rules.caps import CapSpec
from agents.rules.conditions import Condition
from agents.rules.implication import implies
from agents.rules.rule import Rule
from agents.rules.sign_off import Demand, Mode, strictest
from agents.snapshot import Snapshot
from mcp_servers.models import Effect


@dataclass(frozen=True, slots=True)
class Policy:
    """One version's say on one tool."""

    rules: Sequence[Rule]
    otherwise: Demand
    caps: Sequence[CapSpec]

    @classmethod
    def of(cls, snapshot: Snapshot | None, key: str, effect: str) -> "Policy":
        by_effect = Demand(Mode.NONE if effect == Effect.READ else Mode.BEFORE)
        pin = next((pin for pin in snapshot.tools if pin.key == key), None) if snapshot else None
        if snapshot is None or pin is None:
            return cls((), by_effect, ())
        return cls(
            [rule for rule in snapshot.approval_rules if rule.tool == key],
            pin.approval.demand if pin.approval else by_effect,
            [cap for cap in snapshot.caps if cap.tool == key],
        )

    @classmethod
    def explicit(cls, snapshot: Snapshot, key: str) -> "Policy":
        """What binds its sub-agents. Where it is silent, it demands nothing of them."""
        setting = next((pin.approval for pin in snapshot.tools if pin.key == key), None)
        return cls(
            [rule for rule in snapshot.approval_rules if rule.tool == key],
            setting.demand if setting else Demand(Mode.NONE),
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


def loosenings_of_tool(key: str, old: Policy, new: Policy) -> Iterator[str]:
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
