"""Bringing the catalogue and the agents from code up to date with the installed packages."""

from dataclasses import dataclass

from django.db import transaction
from django.utils.translation import gettext as _

from agents.bundles.changes import Changes
from agents.bundles.importing import import_bundle
from agents.bundles.offers import Offer, ask_for_tools
from agents.code.definitions import CodeAgent, in_its_authors_terms
from agents.code.failures import Failures, agent_called, toolkit_called
from agents.code.loading import Code
from agents.models import Agent, AgentVersion, CodeSource, LanguageModel
from agents.publishing import publish_agent
from config.accounts.caller import Caller
from config.core import audit, exact_json
from config.core.errors import Conflict, Invalid
from config.core.versioned import lock_rows
from mcp_servers.models import McpServer, Tool, Transport
from mcp_servers.python.toolkits import store_toolkit


@dataclass(frozen=True)
class Release:
    """An agent whose definition is not the one that was last published from code."""

    agent: CodeAgent
    digest: str
    offers: list[Offer]


def find_releases(
    code: Code, failures: Failures, *, actor: Caller, update_live: bool
) -> list[Release]:
    """Call it outside a transaction: it asks the MCP servers of changed agents for their tools."""
    published = dict(CodeSource.objects.values_list("agent__slug", "digest"))
    transports = dict(McpServer.objects.values_list("name", "transport"))
    releases = []
    for agent in code.agents:
        with failures.of(agent_called(agent.name, agent.package)):
            digest = _digest(agent, code, transports)
            if digest != published.get(agent.name):
                asking = Changes(actor, update_live)
                offers = [ask_for_tools(server, asking) for server in agent.bundle.servers]
                releases.append(Release(agent, digest, offers))
    return releases


def _digest(agent: CodeAgent, code: Code, transports: dict[str, str]) -> str:
    """Covers the definitions of its Python tools, which a version pins."""
    pinned = {}
    for entry in (server.entry for server in agent.bundle.servers):
        toolkit, transport = code.toolkits.get(entry.name), transports.get(entry.name)
        if toolkit is None and transport != Transport.PYTHON:
            continue
        # Publishing now would bind another server's tools, or drop a tool for a passing fault.
        is_usable = toolkit and transport in (None, Transport.PYTHON)
        if not (toolkit and is_usable and (toolkit.is_whole or entry.tools is not None)):
            raise Invalid(_("Its toolkit “%s” is missing or has a fault.") % entry.name)
        pinned[entry.name] = {
            name: tool.definition.hash
            for name, tool in toolkit.tools.items()
            if entry.tools is None or name in entry.tools
        }
    return exact_json.digest([agent.bundle.digest, pinned])


@transaction.atomic
def sync_code(
    code: Code, releases: list[Release], failures: Failures, *, actor: Caller, update_live: bool
) -> list[AgentVersion]:
    """One commit, so that no call meets a tool's new definition under its agent's old version."""
    _lock_what_is_written(code, releases)
    for toolkit in code.toolkits.values():
        with failures.of(toolkit_called(toolkit.name, toolkit.package)):
            store_toolkit(toolkit)
    versions = []
    for release in releases:
        agent = release.agent
        subject = agent_called(agent.name, agent.package)
        with failures.of(subject), in_its_authors_terms(agent.has_folder):
            versions.append(_publish(release, actor, update_live))
    return versions


def _lock_what_is_written(code: Code, releases: list[Release]) -> None:
    """Row locks must be taken before the audit log's, which the first write takes."""
    bundles = [release.agent.bundle for release in releases]
    servers = {*code.toolkits, *(each.entry.name for bundle in bundles for each in bundle.servers)}
    lock_rows(
        Agent.objects.filter(slug__in=[bundle.settings.slug for bundle in bundles]),
        LanguageModel.objects.filter(name__in={bundle.settings.model.name for bundle in bundles}),
        McpServer.objects.filter(name__in=servers),
        Tool.objects.filter(server__name__in=servers),
    )


@transaction.atomic
def _publish(release: Release, actor: Caller, update_live: bool) -> AgentVersion:
    agent = release.agent
    audit.lock_chain()  # From here on, nobody can add an agent of this name.
    if Agent.objects.filter(slug=agent.name, code_source=None).exists():
        raise Conflict(_("An agent that is not from code has this slug. Give this one another."))
    imported = import_bundle(
        agent.bundle, actor=actor, update_live=update_live, offers=release.offers
    )
    source = {"package": agent.package, "digest": release.digest}
    CodeSource.objects.update_or_create(agent=imported.agent, defaults=source)
    note = _("From the code of %.400s") % agent.package
    return publish_agent(imported.agent.pk, actor=actor, note=note)
