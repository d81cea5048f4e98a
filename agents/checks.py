"""What must hold before a snapshot goes live. Every problem is reported at once."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from django.utils.translation import gettext as _

from agents.arguments import schema_problem
from agents.business.prompts import reference_problems
from agents.business.rule_codes import code_problems
from agents.middleware import available_middleware
from agents.models import KnowledgeBase, LanguageModel
from agents.pages.checks import page_problems
from agents.rules.conditions import ORDERINGS
from agents.rules.context import argument_behind, rule_schema
from agents.rules.implication import implies
from agents.rules.quorum import places_left
from agents.rules.rule import Rule
from agents.rules.schemas import schema_fields
from agents.rules.sign_off import Signers, SignOff, strictest
from agents.skills.pins import skill_problems
from agents.snapshot import Snapshot
from agents.subagents.checks import nesting_problems, unusable_subagents
from config.accounts.models import User
from config.core.text import some_of
from mcp_servers.models import FactLookup, Tool

_CAN_HOLD_A_NUMBER = {"number", "integer", "string"}

further_checks: list[Callable[[Snapshot, str], Iterator[str]]] = []
"""Of the packages above this one. Each takes the snapshot and the agent's slug."""


class Headcounts(dict[str, int]):
    """How many people of each group can sign. Rules that share one count a group once."""

    def __missing__(self, group: str) -> int:
        self[group] = User.objects.approvers().filter(groups__name=group).count()
        return self[group]


def publishing_problems(snapshot: Snapshot, slug: str) -> list[str]:
    return list(
        dict.fromkeys(
            [
                *blocking_problems(snapshot),
                *nesting_problems(snapshot, slug),
                *skill_problems(snapshot.skills),
                *reference_problems(snapshot),
                *page_problems(snapshot),
                *_rule_problems(snapshot),
                *_joint_quorum_problems(snapshot),
                *(problem for check in further_checks for problem in check(snapshot, slug)),
            ]
        )
    )


def blocking_problems(snapshot: Snapshot) -> list[str]:
    """Those that keep it from running at all, even as a rehearsal."""
    problems = [] if snapshot.prompt else [_("The agent has no instructions.")]
    if not LanguageModel.objects.filter(name=snapshot.model.name).exists():
        problems.append(_("There is no model “%s”.") % snapshot.model.name)
    bases = {pin.name for pin in snapshot.knowledge}
    bases -= set(KnowledgeBase.objects.filter(name__in=bases).values_list("name", flat=True))
    problems += [_("There is no knowledge base “%s”.") % name for name in sorted(bases)]
    tools = Tool.objects.by_key(pin.key for pin in snapshot.tools)
    for pin in snapshot.tools:
        if pin.key not in tools or not tools[pin.key].listed:
            problems.append(_("The server no longer offers %s.") % pin.key)
        if problem := schema_problem(pin.input_schema):
            parts = {"tool": pin.key, "problem": problem}
            problems.append(_("The schema of %(tool)s is not valid: %(problem)s") % parts)
    unknown = (name for name in snapshot.middleware if name not in available_middleware())
    problems += [_("No middleware “%s” is installed.") % name for name in unknown]
    return [*problems, *unusable_subagents(snapshot)]


def _rule_problems(snapshot: Snapshot) -> Iterator[str]:
    delegated = Tool.objects.by_key(snapshot.delegated_tools).values()
    schemas = {tool.key: tool.input_schema for tool in delegated}
    schemas |= {pin.key: pin.input_schema for pin in snapshot.tools}
    headcounts = Headcounts()
    for pin in snapshot.tools:
        if pin.approval:
            yield from quorum_problems(pin.key, pin.approval, headcounts)
    for rule in snapshot.approval_rules:
        if rule.tool in schemas:
            yield from rule_problems(rule, schemas[rule.tool], headcounts)
        else:
            yield _("A rule is about %s, which is not one of the agent's tools.") % rule.tool
    for cap in snapshot.caps:
        if cap.tool not in schemas:
            yield _("A cap is about %s, which is not one of the agent's tools.") % cap.tool
        elif cap.field:
            yield from _field_problems(cap.tool, cap.field, schemas[cap.tool], as_number=True)


def rule_problems(
    rule: Rule, schema: dict[str, Any], headcounts: Headcounts | None = None
) -> Iterator[str]:
    if any(argument_behind(c.field) != c.field or c.fact_compared for c in rule.when):
        server, _dot, name = rule.tool.partition(".")
        lookups = FactLookup.objects.filter(tool__server__name=server, tool__name=name)
        schema = rule_schema(schema, [row.as_spec() for row in lookups])
    for condition in rule.when:
        as_number = condition.op in ORDERINGS
        yield from _field_problems(rule.tool, condition.field, schema, as_number=as_number)
        if fact := condition.fact_compared:
            yield from _field_problems(rule.tool, fact, schema, as_number=False)
    yield from code_problems(rule)
    yield from quorum_problems(rule.tool, rule, headcounts)


def _field_problems(
    tool: str, path: str, schema: dict[str, Any], *, as_number: bool
) -> Iterator[str]:
    fields = schema_fields(schema)
    parts = {"tool": tool, "field": path, "known": some_of(fields)}
    if path not in fields:
        yield _("%(tool)s has no field “%(field)s”. Its fields are: %(known)s.") % parts
    elif as_number and fields[path].types and not fields[path].types & _CAN_HOLD_A_NUMBER:
        yield _("“%(field)s” of %(tool)s is not a number.") % parts


def quorum_problems(
    tool: str, sign_off: SignOff, headcounts: Headcounts | None = None
) -> Iterator[str]:
    headcounts = Headcounts() if headcounts is None else headcounts
    for group, needed in ((sign_off.approvers, sign_off.quorum), (sign_off.escalate_to, 1)):
        if group and (members := headcounts[group]) < needed:
            yield _(
                "%(tool)s needs a quorum of %(needed)d from the group “%(group)s”, which has "
                "%(members)d active people. Add people to the group first."
            ) % {"tool": tool, "needed": needed, "group": group, "members": members}


def is_out_of_reach(
    needed: Sequence[Signers], *, without: int = 0, escalated: bool = False
) -> bool:
    """Whether there are too few different people, not counting the user `without`."""
    names = {name for signers in needed for name in (signers.group, signers.escalate_to)}
    members = User.objects.approvers().filter(groups__name__in=names).exclude(pk=without)
    people: defaultdict[int, set[str]] = defaultdict(set)
    for person, group in members.values_list("pk", "groups__name"):
        people[person].add(group)
    return bool(places_left(needed, people, waited_minutes=math.inf if escalated else 0))


def _joint_quorum_problems(snapshot: Snapshot) -> Iterator[str]:
    """Rules that surely match together need a different person for each place."""
    for rule in snapshot.approval_rules:
        together = [
            other.demand
            for other in snapshot.approval_rules
            if other.tool == rule.tool and implies(rule.when, other.when)
        ]
        demand = strictest(together)
        if len(demand.signers) > 1 and is_out_of_reach(demand.signers):
            message = _(
                "%(tool)s would need %(who)s, and there are not that many different people."
            )
            who = _(" and ").join(signers.phrase() for signers in demand.signers)
            yield message % {"tool": rule.tool, "who": who}
