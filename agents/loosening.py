"""Whether a change of version loosens approval. It does, unless it is provably as strict.

The proof is cautious: it may call a harmless change looser, and never the other way round.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from django.db.models import Q, TextField
from django.db.models.functions import Cast
from django.utils.translation import gettext as _

from agents.live import LiveTool, live_tool
from agents.models import Agent, PinnedTool
from agents.pages.components import ApprovalLayout
from agents.rules.caps import CapSpec
from agents.rules.conditions import Condition, Op
from agents.rules.rule import Rule
from agents.rules.sign_off import Demand, Mode, strictest
from agents.snapshot import Snapshot, ToolPin
from agents.subagents.pins import pinned_snapshot
from config.core import exact_json
from config.core.installation import read_live_stamp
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

    @classmethod
    def explicit(cls, snapshot: Snapshot, key: str) -> "_Policy":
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


def loosenings(old: Snapshot | None, new: Snapshot, agent: Agent | None = None) -> list[str]:
    """A sentence for each way in which `new` may let more through. `old` is None at first.

    Give the `agent` when `old` is its live version. A tool that comes back is then compared with
    how it was last live, or dropping it and binding it again would shed its rules unseen.
    """
    tools = Tool.objects.by_key(new.reachable_tools)
    effects = {key: tool.effect for key, tool in tools.items()}
    absent = {pin.key for pin in new.tools} - {pin.key for pin in (old.tools if old else ())}
    returning = [tool for key, tool in tools.items() if key in absent]
    last_live = _last_live_with(returning, agent) if agent and returning else {}
    found: list[str] = []
    succeeding = set()
    for before, after in _replacements(old, new) if old else ():
        was, now = (live_tool(read_live_stamp(), pin.key) for pin in (before, after))
        found += _of_replacement(was, now, old, new)
        # Only a like-for-like tool inherits what was waived. Any other is a new tool as well.
        if (was.effect, before.input_schema) == (now.effect, after.input_schema):
            succeeding.add(after.key)
    others = tuple(pin for pin in new.tools if pin.key not in succeeding or pin.key in last_live)
    found += loosenings_given(old, new.model_copy(update={"tools": others}), effects, last_live)
    found = list(dict.fromkeys(found))
    for key, earlier in _last_in_reach(old, new, agent).items():
        for sentence in _of_what_binds_subagents(key, earlier, new, effects):
            if sentence not in found:
                found.append(_("For sub-agents: %s") % sentence)
    found += _new_labels(old, new)
    return [*found, *(sentence for _key, sentence in _through_subagents(old, new, effects))]


def _new_labels(old: Snapshot | None, new: Snapshot) -> Iterator[str]:
    """Approvers sign what they read. Only order, and the tool's own words, cannot mislead."""
    before = _layouts(old) if old else {}
    for was, now in _replacements(old, new) if old else ():
        if was.key in before and was.input_schema == now.input_schema:
            before.setdefault(now.key, before[was.key])
    for tool, layout in _layouts(new).items():
        earlier = before.get(tool)
        if layout.title not in ("", earlier and earlier.title):
            yield _("Approvers will see %(tool)s titled “%(title)s”.") % dict(layout)
        for argument in layout.arguments:
            is_own_name = argument.label.casefold() in ("", *_spellings(argument.name))
            if not is_own_name and argument not in (earlier.arguments if earlier else ()):
                message = _("Approvers will see “%(name)s” of %(tool)s labelled “%(label)s”.")
                yield message % {"tool": tool, **dict(argument)}


def _spellings(name: str) -> tuple[str, str]:
    return name.casefold(), name.casefold().replace("_", " ")


def _layouts(snapshot: Snapshot) -> dict[str, ApprovalLayout]:
    return {each.tool: each for each in snapshot.page if isinstance(each, ApprovalLayout)}


def _replacements(old: Snapshot, new: Snapshot) -> list[tuple[ToolPin, ToolPin]]:
    """Each tool that leaves, with each of the same name that arrives from another server."""
    had, has = ({pin.key for pin in snapshot.tools} for snapshot in (old, new))
    arriving = [pin for pin in new.tools if pin.key not in had]
    leaving = [pin for pin in old.tools if pin.key not in has]
    return [
        (before, after) for before in leaving for after in arriving if before.name == after.name
    ]


def _of_replacement(
    was: LiveTool, now: LiveTool, old: Snapshot | None, new: Snapshot
) -> Iterator[str]:
    """What the catalogue says of a tool does not follow it to another server."""
    policy, parts = _Policy.of(new, now.key, now.effect), {"old": was.key, "new": now.key}
    yield from _of_tool(now.key, _Policy.of(old, was.key, was.effect), policy)
    with_floors = _Policy([*policy.rules, *now.catalogue_rules], policy.otherwise, ())
    for rule in was.catalogue_rules:
        still_holds = with_floors.at_least_where(rule.when).covers(rule.demand)
        if not still_holds and not policy.always_covers(rule.demand):
            message = _("%(new)s replaces %(old)s, without this catalogue rule: %(rule)s")
            yield message % (parts | {"rule": rule.sentence()})
    scoped, still_scoped = ({(d.path, d.kind.name) for d in tool.declared} for tool in (was, now))
    facts, still_facts = (
        {fact.name for lookup in tool.lookups for fact in lookup.facts} for tool in (was, now)
    )
    guards = {
        _("its data scope"): scoped - still_scoped,
        _("its business key"): was.business_key not in ((), now.business_key),
        _("its facts"): facts - still_facts,
        _("counting as a write"): was.is_write and not now.is_write,
    }
    for guard in (guard for guard, is_lost in guards.items() if is_lost):
        yield _("%(new)s replaces %(old)s, without %(guard)s.") % (parts | {"guard": guard})


def _live_order(agent: Agent) -> Callable[[int], tuple[int, int]]:
    """Sorts the numbers of versions by when each last went live."""
    # Rollbacks make versions live out of order, and only the audit log has that order.
    moves = AuditEntry.objects.filter(
        subject_type=agent._meta.label_lower,
        subject_id=str(agent.pk),
        action__in=("agent.published", "agent.rolled_back"),
    ).order_by("number")
    went_live = {move.payload["after"]: move.number for move in moves if move.payload}
    return lambda number: (went_live.get(number, 0), number)


def _last_live_with(tools: Sequence[Tool], agent: Agent) -> dict[str, Snapshot]:
    order = _live_order(agent)
    pins = PinnedTool.objects.filter(version__agent=agent, tool__in=tools)
    pairs = pins.values_list("tool_id", "version__number")
    latest = dict(sorted(pairs, key=lambda pair: order(pair[1])))
    snapshots = {v.number: v.snapshot for v in agent.versions.filter(number__in=latest.values())}
    return {tool.key: snapshots[latest[tool.pk]] for tool in tools if tool.pk in latest}


def _last_in_reach(old: Snapshot | None, new: Snapshot, agent: Agent | None) -> dict[str, Snapshot]:
    """For each tool that `new` reaches, the last live version that reached it too."""
    if old is None:
        return {}
    found = {key: old for key in new.reachable_tools if key in old.reachable_tools}
    if agent and (absent := set(new.reachable_tools) - found.keys()):
        # Only a version with one of these tools, or with a sub-agent, is worth reading.
        may_reach = Q(tools__in=Tool.objects.by_key(absent).values()) | Q(text__contains='"agent"')
        versions = agent.versions.alias(text=Cast("content", TextField())).filter(may_reach)
        numbers = set(versions.values_list("number", flat=True))
        for number in sorted(numbers, key=_live_order(agent), reverse=True):
            snapshot = agent.versions.get(number=number).snapshot
            found |= dict.fromkeys(absent.intersection(snapshot.reachable_tools), snapshot)
            if not (absent := absent - found.keys()):
                break
    return found


def _of_what_binds_subagents(
    key: str, old: Snapshot, new: Snapshot, effects: Mapping[str, str]
) -> Iterator[str]:
    """The tool's effect does not make up for a lost rule: a sub-agent may overrule it."""
    if key in new.delegated_tools:
        yield from _of_tool(key, _Policy.explicit(old, key), _Policy.explicit(new, key))
    elif key in old.delegated_tools:
        direct = _Policy.of(new, key, effects.get(key, Effect.UNCLASSIFIED))
        yield from _of_tool(key, _Policy.explicit(old, key), direct)


def _through_subagents(
    old: Snapshot | None, new: Snapshot, effects: Mapping[str, str]
) -> Iterator[tuple[str, str]]:
    """Each published one against the version pinned before, or else against the tools' effects."""
    earlier = {pin.agent: pin for pin in old.subagents} if old else {}
    for pin in {pin.agent: pin for pin in new.subagents if pin.agent}.values():
        former = earlier.get(pin.agent)
        if (former and former.version == pin.version) or not (now := pinned_snapshot(pin)):
            continue
        was = pinned_snapshot(former) if former else None
        for key, sentence in _inside(was, now, effects):
            is_gained = not (former and key in former.tools)
            if not (is_gained and _asks_first(_Policy.explicit(new, key))):
                parts = {"name": pin.name, "how": sentence}
                yield key, _("Through the sub-agent %(name)s: %(how)s") % parts


def _inside(
    old: Snapshot | None, new: Snapshot, effects: Mapping[str, str]
) -> Iterator[tuple[str, str]]:
    own = {pin.key for pin in new.tools}
    for key in new.reachable_tools:
        effect = effects.get(key, Effect.UNCLASSIFIED)
        found: list[str] = []
        if key in own:
            found += _of_tool(key, _Policy.of(old, key, effect), _Policy.of(new, key, effect))
        if old:
            found += _of_what_binds_subagents(key, old, new, effects)
        yield from ((key, sentence) for sentence in dict.fromkeys(found))
    yield from _through_subagents(old, new, effects)


def _asks_first(policy: _Policy) -> bool:
    first = Demand(Mode.BEFORE)
    return policy.always_covers(first) or policy.at_least_where(()).covers(first)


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
    if known.fact_compared or wanted.fact_compared:  # A fact may be any value.
        return (known.op, known.value) == (wanted.op, wanted.value)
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
