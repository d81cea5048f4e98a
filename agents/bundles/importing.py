"""Importing a bundle: all of it, or nothing."""

import hashlib
from dataclasses import dataclass

from django.db import transaction
from django.utils.translation import gettext as _

from agents.bundles import draft
from agents.bundles.changes import Changes
from agents.bundles.facts import import_facts
from agents.bundles.language_model import import_model
from agents.bundles.offers import Offer, ask_for_tools
from agents.bundles.page import import_page, place_page_problems
from agents.bundles.reading import Bundle
from agents.bundles.servers import WantedTools, import_server
from agents.checks import quorum_problems, rule_problems
from agents.drafts import snapshot_draft
from agents.loosening import loosenings
from agents.models import (
    Agent,
    AgentVersion,
    ApprovalRule,
    Cap,
    LanguageModel,
    PageComponent,
    ReviewRequest,
    Subagent,
    ToolBinding,
)
from agents.reviews import publish_or_request, request_publish
from agents.snapshot import Snapshot
from agents.subagents.pins import delegated_tools
from config.accounts.caller import Caller
from config.accounts.roles import OPERATORS, PUBLISHERS
from config.core import audit, exact_json
from config.core.edits import acting_as
from config.core.errors import Conflict, Problems
from config.core.text import some_of
from config.core.versioned import lock_rows
from mcp_servers.models import FactLookup, McpServer, Tool


class PreviewOutdated(Conflict):
    code = "preview_outdated"


@dataclass(frozen=True)
class Imported:
    """After a dry run, its rows do not exist."""

    agent: Agent
    before: Snapshot | None
    """The draft as it was. None if the agent is new."""
    after: Snapshot
    version: AgentVersion | None
    review: ReviewRequest | None
    changes: list[str]
    notices: list[str]
    loosenings: list[str]
    """How the new draft lets more through than the live version."""
    digest: str
    """Of the bundle, and of all that importing it does here."""


def import_bundle(
    bundle: Bundle,
    *,
    actor: Caller,
    publish: bool = False,
    update_live: bool = False,
    connect: bool = False,
    dry_run: bool = False,
    previewed: str | None = None,
    offers: list[Offer] | None = None,
) -> Imported:
    """Make the draft equal to the bundle, with the actor's own rights, or raise Problems.

    A dry run does the same and is rolled back. It is how one looks at a stranger's bundle, so it
    contacts a new address only with `connect`. Given a dry run's digest as `previewed`, the import
    does exactly what that showed, or nothing.

    Call it outside a transaction: it first waits for the bundle's servers, unless their answers
    are given as `offers`.
    """
    actor.require_role(OPERATORS)
    may_connect = connect or not (dry_run or previewed is not None)
    changes = Changes(actor, update_live, may_connect, notices=list(bundle.notices))
    _editable_agent(bundle, actor)
    offers = offers or [ask_for_tools(server, changes) for server in bundle.servers]
    with transaction.atomic(), acting_as(actor.username):
        _lock_what_is_written(bundle)
        imported = _import(bundle, offers, changes, publish=publish)
        if previewed not in (None, imported.digest):
            raise PreviewOutdated(
                _("This would no longer do what the preview showed. Preview it again.")
            )
        transaction.set_rollback(dry_run)
    return imported


def _editable_agent(bundle: Bundle, actor: Caller) -> Agent:
    slug = bundle.settings.slug
    agent = Agent.objects.filter(slug=slug).first() or Agent(slug=slug, owner_id=actor.id)
    agent.require_editor(actor)
    return agent


def _import(bundle: Bundle, offers: list[Offer], changes: Changes, *, publish: bool) -> Imported:
    agent = _editable_agent(bundle, changes.actor)
    before = snapshot_draft(agent) if agent.pk else None
    _write(agent, bundle, offers, changes, publish=publish)
    if changes.problems:
        raise Problems(list(dict.fromkeys(changes.problems)))
    if changes.made:
        details = {"changes": changes.made}
        audit.record("agent.imported", agent, actor=changes.actor.username, details=details)
    after = snapshot_draft(agent)
    live = agent.current_version.snapshot if agent.current_version else None
    looser = loosenings(live, after, agent)
    released = _release(agent, changes.actor) if publish else None
    version = released if isinstance(released, AgentVersion) else None
    review = released if isinstance(released, ReviewRequest) else None
    drafts = [before and before.digest, after.digest, agent.current_version_id]
    facts = [bundle.digest, drafts, changes.made, looser, bool(version), bool(review)]
    digest = hashlib.sha256(exact_json.encode(facts)).hexdigest()
    return Imported(
        agent, before, after, version, review, changes.made, changes.notices, looser, digest
    )


def _release(agent: Agent, actor: Caller) -> AgentVersion | ReviewRequest:
    release = publish_or_request if actor.has_role(PUBLISHERS) else request_publish
    return release(agent.pk, actor=actor, note=_("Imported from a bundle"))


def _write(
    agent: Agent, bundle: Bundle, offers: list[Offer], changes: Changes, *, publish: bool
) -> None:
    model = import_model(bundle.settings.model, bundle.place / "model", changes)
    stated: WantedTools = []
    unread = set()
    for server, offer in zip(bundle.servers, offers, strict=True):
        found = import_server(server, offer, changes)
        stated += found or []
        if found is None:
            unread.add(server.entry.name)
    wanted = [(tool, entry, place) for tool, entry, place in stated if entry.bind]
    tools = {tool.key: tool for tool, _entry, _place in wanted}
    draft.import_settings(agent, bundle, model, changes)
    draft.import_bindings(agent, wanted, changes)
    for section, content in bundle.sections:
        section.apply(agent, content, bundle.place / section.key, changes)
    tools |= delegated_tools(agent)
    draft.import_rules(agent, bundle, tools, changes)
    draft.import_caps(agent, bundle, tools, changes)
    import_page(agent, bundle.settings.page, changes)
    for tool, entry, place in stated:
        if entry.facts is not None:
            import_facts(tool, entry.facts, place / "facts", unread, changes)
    _check_tool_names(bundle, tools, unread, changes)
    if bundle.settings.page and not (unread or changes.problems):
        place_page_problems(agent, bundle.place, changes, publish=publish)
    if publish:
        _place_publishing_problems(bundle, wanted, tools, changes)


def _lock_what_is_written(bundle: Bundle) -> None:
    """Every write is audited, and row locks must be taken before the audit log's."""
    slug, servers = bundle.settings.slug, [server.entry.name for server in bundle.servers]
    entries = [entry for server in bundle.servers for entry in (server.entry.tools or {}).values()]
    servers += [spec.tool.partition(".")[0] for entry in entries for spec in entry.facts or ()]
    lock_rows(
        Agent.objects.filter(slug=slug),
        *(model.objects.filter(agent__slug=slug) for model in (ToolBinding, ApprovalRule, Cap)),
        *(model.objects.filter(agent__slug=slug) for model in (Subagent, PageComponent)),
        LanguageModel.objects.filter(name=bundle.settings.model.name),
        McpServer.objects.filter(name__in=servers),
        FactLookup.objects.filter(tool__server__name__in=servers),
        Tool.objects.filter(server__name__in=servers),
    )
    audit.lock_chain()  # Two first imports have no row to wait on.


def _check_tool_names(
    bundle: Bundle, tools: dict[str, Tool], unread: set[str], changes: Changes
) -> None:
    for key in ("approval_rules", "caps"):
        for index, item in enumerate(getattr(bundle.settings, key)):
            if item.tool not in tools and item.tool.partition(".")[0] not in unread:
                message = _("“%(tool)s” is not one of the agent's tools. They are: %(known)s.")
                parts = {"tool": item.tool, "known": some_of(tools)}
                changes.refuse(bundle.place / key / index / "tool", message % parts)


def _place_publishing_problems(
    bundle: Bundle, wanted: WantedTools, tools: dict[str, Tool], changes: Changes
) -> None:
    """Publishing would refuse these too, but it knows no lines."""
    for tool, entry, place in wanted:
        for problem in quorum_problems(tool.key, entry.approval) if entry.approval else ():
            changes.refuse(place / "approval", problem)
    for index, rule in enumerate(bundle.settings.approval_rules):
        if rule.tool in tools:
            for problem in rule_problems(rule, tools[rule.tool].input_schema):
                changes.refuse(bundle.place / "approval_rules" / index, problem)
