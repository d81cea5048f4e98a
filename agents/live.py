"""What is live on purpose, outside any snapshot: access, switches, addresses, effects.

Each look-up is cached by the live stamp, which changes in the same transaction as any of these.
A run reads the stamp when it starts and again at the gate, so it never acts on a stale cache.
"""

import uuid
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from django.utils.translation import gettext as _

from agents.access.live import (
    EVERYONE,
    Basis,
    Granted,
    Ground,
    Restriction,
    as_member,
    granted_on,
    in_force,
    restrictions,
)
from agents.business.live import Declared, caches_of_values, declared_on, scopes_of
from agents.compiled import VersionKey
from agents.llm.endpoint import ModelEndpoint
from agents.models import Agent, CatalogueRule, LanguageModel, StopSwitch
from agents.models.access import Topic
from agents.models.owned import is_editor
from agents.rules.rule import Rule
from config.accounts.caller import Caller
from config.core import exact_json
from config.core.breakers import CLOSED, BreakerState, live_breakers
from config.core.errors import NotFound
from mcp_servers.calls import Endpoint
from mcp_servers.lookups import LookupSpec
from mcp_servers.models import Effect, FactLookup, McpServer, Tool

Scope = StopSwitch.Scope


@dataclass(frozen=True, slots=True)
class LiveAgent:
    id: int
    slug: str
    version: VersionKey | None
    version_number: int
    open_to_everyone: bool = False
    audience: frozenset[str] = frozenset()
    owner_id: int | None = None
    owner_group: str | None = None
    stop_reason: str | None = None
    scopes: Mapping[str, frozenset[str]] = field(default_factory=dict, hash=False)
    """The codes to which it is limited, by the name of their kind."""
    granted: Granted = field(default_factory=dict, hash=False)
    requestable: bool = False

    def admits(self, caller: Caller) -> bool:
        return any(self.grounds(caller))

    def grounds(self, caller: Caller) -> Iterator[Ground]:
        if not caller.is_active:
            return
        if self.open_to_everyone:
            yield EVERYONE
        yield from as_member(self.audience, caller)
        if is_editor(caller, self.owner_id, self.owner_group):
            yield Ground(Basis.EDITOR)
        yield from in_force(self.granted, caller.id)


@dataclass(frozen=True, slots=True)
class LiveTool:
    key: str
    name: str
    endpoint: Endpoint
    effect: Effect
    definition_hash: str
    timeout_seconds: int = 30
    available: bool = True
    stop_reason: str | None = None
    catalogue_rules: tuple[Rule, ...] = ()
    description: str = ""
    input_schema: dict[str, Any] = field(default_factory=dict)
    accepted_hash: str = ""
    """Of the two fields above. `definition_hash` is of what the server gives now."""
    mirrors_arguments: bool = False
    breaker: BreakerState = CLOSED
    business_key: tuple[str, ...] = ()
    case_key: str = ""
    lookups: tuple[LookupSpec, ...] = ()
    declared: tuple[Declared, ...] = ()
    restriction: Restriction | None = None

    def admits(self, caller: Caller) -> bool:
        return any(self.grounds(caller))

    def grounds(self, caller: Caller) -> Iterator[Ground]:
        return self.restriction.grounds(caller) if self.restriction else iter([EVERYONE])

    @property
    def is_offered(self) -> bool:
        return self.available and not self.breaker.is_open

    @property
    def is_write(self) -> bool:
        return self.effect != Effect.READ


@lru_cache(maxsize=8)
def _stop_reasons(stamp: uuid.UUID) -> dict[tuple[str, str], str]:
    return {(row.scope, row.target): row.reason for row in StopSwitch.objects.all()}


def _as_live(agent: Agent, stamp: uuid.UUID) -> LiveAgent:
    version = agent.current_version
    return LiveAgent(
        id=agent.pk,
        slug=agent.slug,
        version=VersionKey(version.pk, version.digest) if version else None,
        version_number=version.number if version else 0,
        open_to_everyone=agent.open_to_everyone,
        audience=frozenset(group.name for group in agent.audience_groups.all()),
        owner_id=agent.owner_id,
        owner_group=agent.owner_group.name if agent.owner_group else None,
        stop_reason=_stop_reasons(stamp).get((Scope.AGENT, agent.slug)),
        scopes=scopes_of(stamp, agent.pk),
        granted=granted_on(stamp, Topic.AGENT, agent.pk),
        requestable=agent.requestable,
    )


_AGENTS = (
    Agent.objects.select_related("current_version", "owner_group")
    .defer("prompt", "standing_notes", "current_version__content")
    .prefetch_related("audience_groups")
)


@lru_cache(maxsize=2048)
def live_agent(stamp: uuid.UUID, slug: str) -> LiveAgent | None:
    agent = _AGENTS.filter(slug=slug).first()
    return _as_live(agent, stamp) if agent else None


@lru_cache(maxsize=2)
def published_agents(stamp: uuid.UUID) -> tuple[LiveAgent, ...]:
    return tuple(_as_live(agent, stamp) for agent in _AGENTS.exclude(current_version=None))


def live_agents(stamp: uuid.UUID, ids: Collection[int]) -> list[LiveAgent]:
    return [_as_live(agent, stamp) for agent in _AGENTS.filter(pk__in=ids)]


def usable_agent(stamp: uuid.UUID, slug: str, caller: Caller) -> LiveAgent:
    """An agent outside the caller's reach looks the same as one that does not exist."""
    agent = live_agent(stamp, slug)
    if agent is None or agent.version is None or not agent.admits(caller):
        raise NotFound(_("No published agent “%s” is open to you.") % slug)
    return agent


@lru_cache(maxsize=4096)
def live_tool(stamp: uuid.UUID, key: str) -> LiveTool:
    server, _dot, name = key.partition(".")
    if tool := _tools_of(stamp, server).get(name):
        return _live_tool(tool, stamp)
    # Only a version keeps its tools from being deleted, and a rehearsed draft is none.
    return LiveTool(key, name, Endpoint(server, ""), Effect.UNCLASSIFIED, "", available=False)


caches_of_values.append(live_tool.cache_clear)


@lru_cache(maxsize=256)
def _tools_of(stamp: uuid.UUID, server_name: str) -> dict[str, Tool]:
    server = McpServer.objects.filter(name=server_name).first()
    return {tool.name: tool for tool in server.tools.all()} if server else {}


@lru_cache(maxsize=4)
def _catalogue_rules(stamp: uuid.UUID) -> tuple[Rule, ...]:
    rows = CatalogueRule.objects.select_related("tool__server", "approvers", "escalate_to")
    return tuple(row.as_rule() for row in rows)


@lru_cache(maxsize=4)
def _fact_lookups(stamp: uuid.UUID) -> tuple[tuple[int, LookupSpec], ...]:
    rows = FactLookup.objects.select_related("lookup__server")
    return tuple((row.tool_id, row.as_spec()) for row in rows)


def _live_tool(tool: Tool, stamp: uuid.UUID) -> LiveTool:
    switches = [(Scope.TOOL, tool.key), (Scope.SERVER, tool.server.name)]
    if tool.effect != Effect.READ:
        switches.append((Scope.ALL_WRITES, ""))
    stopped, endpoint = _stop_reasons(stamp), Endpoint.of(tool.server)
    return LiveTool(
        key=tool.key,
        name=tool.name,
        endpoint=endpoint,
        effect=Effect(tool.effect),
        definition_hash=tool.offered_hash,
        timeout_seconds=tool.timeout_seconds,
        available=tool.enabled and tool.listed and tool.server.online,
        stop_reason=next((stopped[switch] for switch in switches if switch in stopped), None),
        catalogue_rules=tuple(rule for rule in _catalogue_rules(stamp) if rule.tool == tool.key),
        description=tool.description,
        input_schema=tool.input_schema,
        accepted_hash=tool.accepted_hash,
        mirrors_arguments=b'"x-mcp-header"' in exact_json.encode(tool.input_schema),
        breaker=live_breakers(stamp).get(endpoint.breaker_subject, CLOSED),
        business_key=tuple(tool.business_key),
        case_key=tool.case_key,
        lookups=tuple(spec for of_tool, spec in _fact_lookups(stamp) if of_tool == tool.pk),
        declared=declared_on(stamp, tool.pk),
        restriction=restrictions(stamp).get(tool.pk),
    )


@lru_cache(maxsize=256)
def live_model(stamp: uuid.UUID, name: str) -> ModelEndpoint:
    return ModelEndpoint.of(LanguageModel.objects.get(name=name))
