"""Importing a bundle: all of it, or nothing."""

from dataclasses import dataclass

from django.db import transaction
from django.utils.translation import gettext as _

from agents.bundles import catalogue, draft
from agents.bundles.changes import Changes
from agents.bundles.reading import Bundle
from agents.checks import quorum_problems, rule_problems
from agents.models import Agent, AgentVersion, ApprovalRule, Cap, LanguageModel, ToolBinding
from agents.publishing import publish_agent
from config.accounts.caller import Caller
from config.accounts.roles import OPERATORS
from config.core import audit
from config.core.edits import acting_as
from config.core.errors import Forbidden, Problems
from mcp_servers.models import McpServer, Tool


@dataclass(frozen=True)
class Imported:
    agent: Agent
    version: AgentVersion | None
    changes: list[str]
    notices: list[str]


def import_bundle(
    bundle: Bundle, *, actor: Caller, publish: bool = False, update_live: bool = False
) -> Imported:
    """Make the draft equal to the bundle, with the actor's own rights, or raise Problems.

    Call it outside a transaction: it first waits for the bundle's servers.
    """
    actor.require_role(OPERATORS)
    changes = Changes(actor, update_live, notices=list(bundle.notices))
    offers = [catalogue.ask_for_tools(server, changes) for server in bundle.servers]
    with transaction.atomic(), acting_as(actor.username):
        agent = _write(bundle, offers, changes, publish=publish)
        if changes.problems:
            raise Problems(list(dict.fromkeys(changes.problems)))
        if changes.made:
            details = {"changes": changes.made}
            audit.record("agent.imported", agent, actor=actor.username, details=details)
        note = _("Imported from a bundle")
        version = publish_agent(agent.pk, actor=actor, note=note) if publish else None
    return Imported(agent, version, changes.made, changes.notices)


def _write(
    bundle: Bundle, offers: list[catalogue.Offer], changes: Changes, *, publish: bool
) -> Agent:
    _lock_rows(bundle)
    slug = bundle.settings.slug
    agent = Agent.objects.filter(slug=slug).first() or Agent(slug=slug, owner_id=changes.actor.id)
    if not agent.can_be_edited_by(changes.actor):
        raise Forbidden(_("Only its owners can edit the agent “%s”.") % slug)
    model = catalogue.import_model(bundle.settings.model, bundle.place / "model", changes)
    wanted: catalogue.WantedTools = []
    unread = set()
    for server, offer in zip(bundle.servers, offers, strict=True):
        found = catalogue.import_server(server, offer, changes)
        wanted += found or []
        if found is None:
            unread.add(server.entry.name)
    tools = {tool.key: tool for tool, _entry, _place in wanted}
    draft.import_settings(agent, bundle, model, changes)
    draft.import_bindings(agent, wanted, changes)
    draft.import_rules(agent, bundle, tools, changes)
    draft.import_caps(agent, bundle, tools, changes)
    _check_tool_names(bundle, tools, unread, changes)
    if publish:
        _place_publishing_problems(bundle, wanted, tools, changes)
    return agent


def _lock_rows(bundle: Bundle) -> None:
    """Every write is audited, and row locks must be taken before the audit log's."""
    slug, servers = bundle.settings.slug, [server.entry.name for server in bundle.servers]
    for rows in (
        Agent.objects.filter(slug=slug),
        *(model.objects.filter(agent__slug=slug) for model in (ToolBinding, ApprovalRule, Cap)),
        LanguageModel.objects.filter(name=bundle.settings.model.name),
        McpServer.objects.filter(name__in=servers),
        Tool.objects.filter(server__name__in=servers),
    ):
        list(rows.select_for_update(no_key=True, of=["self"]).order_by("pk"))
    audit.lock_chain()  # Two first imports have no row to wait on.


def _check_tool_names(
    bundle: Bundle, tools: dict[str, Tool], unread: set[str], changes: Changes
) -> None:
    for key in ("approval_rules", "caps"):
        for index, item in enumerate(getattr(bundle.settings, key)):
            if item.tool not in tools and item.tool.partition(".")[0] not in unread:
                message = _("“%(tool)s” is not one of the agent's tools. They are: %(known)s.")
                parts = {"tool": item.tool, "known": ", ".join(list(tools)[:20]) or "-"}
                changes.refuse(bundle.place / key / index / "tool", message % parts)


def _place_publishing_problems(
    bundle: Bundle, wanted: catalogue.WantedTools, tools: dict[str, Tool], changes: Changes
) -> None:
    """Publishing would refuse these too, but it knows no lines."""
    for tool, entry, place in wanted:
        for problem in quorum_problems(tool.key, entry.approval) if entry.approval else ():
            changes.refuse(place / "approval", problem)
    for index, rule in enumerate(bundle.settings.approval_rules):
        if rule.tool in tools:
            for problem in rule_problems(rule, tools[rule.tool].input_schema):
                changes.refuse(bundle.place / "approval_rules" / index, problem)
