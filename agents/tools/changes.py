"""What a change in a server's tools means for agents: objections to it, and who is told."""

import uuid
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from django.db.models import Q
from django.dispatch import receiver
from django.utils.translation import gettext as _

from agents.models import Agent, ApprovalRule, Cap, CatalogueRule
from agents.rules.caps import CapSpec
from agents.rules.context import argument_behind
from agents.rules.rule import Rule
from agents.rules.schemas import changed_fields
from config.accounts.mail import email_person
from config.accounts.models import User
from config.accounts.roles import INTEGRATORS
from config.core.installation import absolute_url
from mcp_servers.definitions import may_object_to_changes
from mcp_servers.discovery import Discovery, tools_changed
from mcp_servers.models import McpServer, Tool


def fields_used(rules: Iterable[Rule], caps: Iterable[CapSpec] = ()) -> set[str]:
    of_rules = [argument_behind(condition.field) for rule in rules for condition in rule.when]
    return set(filter(None, [*of_rules, *(cap.field for cap in caps)]))


@may_object_to_changes
def _changes_under_rules(tool: Tool) -> Iterator[str]:
    assert tool.changed_definition
    changed = partial(changed_fields, tool.input_schema, tool.changed_definition["input_schema"])
    for path in changed(tool.business_key):
        yield (
            _(
                "“%s” has changed, and it is part of the business key. Clear the key, accept the "
                "change, and choose the key again."
            )
            % path
        )
    for lookup in tool.fact_lookups.all():
        for path in changed(set(lookup.arguments.values())):
            message = _("“%(field)s” has changed, and it fills a fact lookup: %(lookup)s.")
            yield message % {"field": path, "lookup": lookup}
    for owner, paths in _uses_of_fields(tool):
        for path in changed(paths):
            message = _("“%(field)s” has changed, and a rule or cap of %(owner)s uses it.")
            yield message % {"field": path, "owner": owner}


def _uses_of_fields(tool: Tool) -> Iterator[tuple[str, set[str]]]:
    floors = CatalogueRule.objects.filter(tool=tool)
    yield _("the catalogue"), fields_used(row.as_rule() for row in floors)
    for agent in Agent.objects.filter(current_version__tools=tool).select_related(
        "current_version"
    ):
        assert agent.current_version
        snapshot = agent.current_version.snapshot
        rules = [rule for rule in snapshot.approval_rules if rule.tool == tool.key]
        caps = [cap for cap in snapshot.caps if cap.tool == tool.key]
        yield str(agent.current_version), fields_used(rules, caps)
    for rule in ApprovalRule.objects.filter(tool=tool).select_related("agent"):
        yield _("the draft of %s") % rule.agent.slug, fields_used([rule.as_rule()])
    for cap in Cap.objects.filter(tool=tool).select_related("agent"):
        yield _("the draft of %s") % cap.agent.slug, fields_used([], [cap.as_spec()])


@receiver(tools_changed)
def _tell_owners(server: McpServer, found: Discovery, **_: Any) -> None:
    touched = server.tools.filter(name__in=[*found.changed, *found.removed])
    agents = Agent.objects.filter(
        Q(current_version__tools__in=touched) | Q(tool_bindings__tool__in=touched)
    )
    told = Q(groups__name=INTEGRATORS) | Q(is_superuser=True)
    told |= Q(owned_agents__in=agents) | Q(groups__owned_agents__in=agents)
    link = absolute_url(f"/admin/mcp_servers/mcpserver/{server.pk}/change/")
    context = {"server": server, "found": found, "link": link}
    key = f"tools/{uuid.uuid4()}"
    for person in User.objects.filter(told, is_active=True).distinct():
        email_person(key, person, "agents/tools_changed.txt", context)
