"""Binding reads to a write, so that its card shows facts. Like a tool's effect, this is live."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from agents.models import Agent, ApprovalRule, CatalogueRule
from agents.rules.context import FACTS
from agents.rules.fields import EACH, steps_of
from agents.rules.rule import Rule
from agents.rules.schemas import changed_fields, schema_fields
from config.accounts.caller import Caller
from config.accounts.roles import INTEGRATORS
from config.core.console.uses import finds_uses_of
from config.core.edits import acting_as
from config.core.errors import Problems
from config.core.text import some_of
from config.core.versioned import lock_rows
from mcp_servers.definitions import may_object_to_changes
from mcp_servers.lookup_reads import as_use
from mcp_servers.lookups import MAX_LOOKUPS
from mcp_servers.models import Effect, FactLookup, Tool


@transaction.atomic
def save_fact_lookup(row: FactLookup, *, actor: Caller) -> None:
    _lock(row.tool_id, row.lookup_id)
    set_fact_lookups(row.tool, [*others_of(row), row], actor=actor)


@transaction.atomic
def remove_fact_lookup(row: FactLookup, *, actor: Caller) -> None:
    _lock(row.tool_id)
    set_fact_lookups(row.tool, others_of(row), actor=actor)


@transaction.atomic
def set_fact_lookups(tool: Tool, rows: Sequence[FactLookup], *, actor: Caller) -> None:
    """Make these the tool's only lookups. Each that changes is audited, with before and after."""
    actor.require_role(INTEGRATORS)
    _lock(tool.pk, *(row.lookup_id for row in rows))
    stored = {row.pk: row for row in FactLookup.objects.filter(tool=tool)}
    changed = [
        row for row in rows if row.pk not in stored or row.as_spec() != stored[row.pk].as_spec()
    ]
    problems = [problem for row in changed for problem in lookup_problems(row)]
    if problems := [*problems, *joint_problems(tool, rows)]:
        raise Problems(problems)
    with acting_as(actor.username):
        for pk in stored.keys() - {row.pk for row in rows}:
            stored[pk].delete()
        for row in changed:
            row.save()


def _lock(*tool_ids: int) -> None:
    lock_rows(Tool.objects.filter(pk__in=tool_ids))


def others_of(row: FactLookup) -> list[FactLookup]:
    return list(FactLookup.objects.filter(tool=row.tool).exclude(pk=row.pk))


def arguments_to_fill(schema: dict[str, Any]) -> dict[str, bool]:
    """A read's arguments, and whether each is required."""
    required = schema.get("required", ())
    return {path: path in required for path in schema_fields(schema) if len(steps_of(path)) == 1}


def sources_in(tool: Tool) -> list[str]:
    return [path for path in schema_fields(tool.input_schema) if EACH not in path]


def lookup_problems(row: FactLookup) -> Iterator[str]:
    effects = dict(
        Tool.objects.filter(pk__in=[row.tool_id, row.lookup_id]).values_list("pk", "effect")
    )
    if effects[row.tool_id] == Effect.READ:
        yield _("%s only reads. Facts are for a tool that writes.") % row.tool
    if effects[row.lookup_id] != Effect.READ:
        yield _("%s is not marked as only reading, and a lookup runs unapproved.") % row.lookup
    wanted, sources = arguments_to_fill(row.lookup.input_schema), sources_in(row.tool)
    for name, is_required in wanted.items():
        if is_required and name not in row.arguments:
            message = _("%(tool)s needs “%(field)s”. Say which argument of the write fills it.")
            yield message % {"tool": row.lookup, "field": name}
    for name, path in row.arguments.items():
        for tool, field, known in ((row.lookup, name, list(wanted)), (row.tool, path, sources)):
            if field not in known:
                message = _("%(tool)s has no argument “%(field)s”. Choose from: %(known)s.")
                yield message % {
                    "tool": tool,
                    "field": field,
                    "known": some_of(known),
                }


def joint_problems(tool: Tool, rows: Sequence[FactLookup]) -> Iterator[str]:
    """What would be wrong if these were all of the tool's lookups."""
    if len(rows) > MAX_LOOKUPS:
        yield _("A tool can have at most %d fact lookups.") % MAX_LOOKUPS
    names = Counter(fact["name"] for row in rows for fact in row.facts)
    for name in (name for name, count in names.items() if count > 1):
        message = _("%(tool)s would have two facts named “%(fact)s”. Rename one.")
        yield message % {"tool": tool, "fact": name}
    stored = {fact["name"] for row in FactLookup.objects.filter(tool=tool) for fact in row.facts}
    for use in _rules_testing(tool, stored - set(names)):
        yield _("%s, so it cannot be removed or renamed. Change the rule first.") % use


def _rules_testing(tool: Tool, names: set[str]) -> list[str]:
    uses = (
        _("A rule of %(owner)s tests the fact “%(fact)s”") % {"owner": owner, "fact": name}
        for owner, rule in (_rules_about(tool) if names else ())
        for name in sorted(names)
        if (FACTS, name) in {steps_of(p)[:2] for c in rule.when for p in (c.field, c.fact_compared)}
    )
    return list(dict.fromkeys(uses))


def _rules_about(tool: Tool) -> Iterator[tuple[str, Rule]]:
    for floor in CatalogueRule.objects.filter(tool=tool):
        yield _("the catalogue"), floor.as_rule()
    for agent in Agent.objects.filter(current_version__tools=tool):
        assert agent.current_version
        for rule in agent.current_version.snapshot.approval_rules:
            if rule.tool == tool.key:
                yield str(agent.current_version), rule
    for row in ApprovalRule.objects.filter(tool=tool).select_related("agent"):
        yield _("the draft of %s") % row.agent.slug, row.as_rule()


@finds_uses_of(FactLookup)
def _tested_facts(row: FactLookup) -> list[str]:
    return _rules_testing(row.tool, {fact["name"] for fact in row.facts})


@may_object_to_changes
def _changes_under_lookups(tool: Tool) -> Iterator[str]:
    assert tool.changed_definition
    schema = tool.changed_definition["input_schema"]
    required = {name for name, is_required in arguments_to_fill(schema).items() if is_required}
    for row in FactLookup.objects.filter(lookup=tool):
        unfilled = sorted(required - set(row.arguments))
        for name in (*changed_fields(tool.input_schema, schema, row.arguments), *unfilled):
            message = _("“%(field)s” has changed. %(use)s: remove that lookup first.")
            yield message % {"field": name, "use": as_use(row)}
