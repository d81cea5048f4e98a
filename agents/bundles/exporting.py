"""An agent as the files of a bundle. Every key is chosen here by name, so no secret is."""

from collections import defaultdict
from typing import Any

from django.utils.translation import gettext as _

from agents.behaviour import Behaviour
from agents.bundles.connector_files import EXPORTED_FILE, exported_query, exported_requests
from agents.bundles.draft import audience_of
from agents.bundles.page import exported_page
from agents.bundles.plain_yaml import write_yaml
from agents.bundles.reading import NOTES, PROMPT, SETTINGS
from agents.bundles.sections import SECTIONS
from agents.bundles.shapes import (
    CONNECTION_KEYS,
    EVERYONE,
    LOCAL_TRANSPORTS,
    MODEL_OPTIONS,
    PLAIN_DRAFT_KEYS,
)
from agents.drafts import snapshot_draft
from agents.models import Agent, LanguageModel
from agents.rules.rule import Rule
from agents.snapshot import ModelChoice, Snapshot, ToolPin
from config.accounts.caller import Caller
from config.accounts.roles import ROLES
from config.core.archives import Files, as_bytes
from config.core.errors import NotFound
from mcp_servers.models import Effect, FactLookup, McpServer, Tool, Transport


def export_bundle(agent: Agent, *, actor: Caller, version: int | None = None) -> Files:
    """The draft, or a version. Live values are today's in either case."""
    actor.require_role(*ROLES)
    snapshot = snapshot_draft(agent) if version is None else _published(agent, version)
    servers, definitions = _servers(snapshot.tools)
    settings = _settings(agent, snapshot, servers)
    files = {PROMPT: as_bytes(f"{snapshot.prompt}\n"), **definitions}
    if snapshot.standing_notes:
        files[NOTES] = as_bytes(f"{snapshot.standing_notes}\n")
    for section in SECTIONS:
        part = section.export_for(agent, snapshot, actor)
        files |= part.files
        if part.settings is not None:
            settings[section.key] = part.settings.model_dump(exclude_none=True)
    return {SETTINGS: as_bytes(write_yaml(settings)), **files}


def archive_name(agent: Agent, version: int | None) -> str:
    return f"{agent.slug}-draft.zip" if version is None else f"{agent.slug}-v{version}.zip"


def _published(agent: Agent, number: int) -> Snapshot:
    version = agent.versions.filter(number=number).first()
    if version is None:
        raise NotFound(_("This agent has no version %d.") % number)
    return version.snapshot


def _settings(agent: Agent, snapshot: Snapshot, servers: list[dict[str, Any]]) -> dict[str, Any]:
    audience = audience_of(agent)
    long_work = {"plan_mode": snapshot.plan_mode, **Behaviour.of(snapshot).stated()}
    return _stated(
        slug=agent.slug,
        **snapshot.model_dump(include=PLAIN_DRAFT_KEYS - long_work.keys()),
        **{key: value for key, value in long_work.items() if value},
        starter_prompts=snapshot.starter_prompts or None,
        audience=EVERYONE if EVERYONE in audience else sorted(audience),
        owner_group=agent.owner_group and agent.owner_group.name,
        model=_model(snapshot.model),
        mcp_servers=servers or None,
        approval_rules=[_rule(rule) for rule in snapshot.approval_rules] or None,
        caps=[cap.model_dump(exclude_defaults=True) for cap in snapshot.caps] or None,
        page=exported_page(snapshot.page) or None,
    )


def _model(choice: ModelChoice) -> dict[str, Any]:
    row, usual = LanguageModel.objects.get(name=choice.name), LanguageModel()
    options = {key: getattr(row, key) for key in MODEL_OPTIONS}
    return _stated(
        name=row.name,
        model=row.model,
        api_base=row.api_base,
        api_key_env=row.api_key_env,
        timeout=row.timeout_seconds,
        input_price=row.input_price,
        output_price=row.output_price,
        **{key: value for key, value in options.items() if value != getattr(usual, key)},
        **choice.model_dump(exclude={"name"}),
    )


def _servers(pins: tuple[ToolPin, ...]) -> tuple[list[dict[str, Any]], Files]:
    """With the reads behind the writes' facts, which the agent itself may not have."""
    pinned = {pin.key: pin for pin in pins}
    rows = Tool.objects.by_key(pinned)
    lookups = defaultdict(list)
    of_writes = FactLookup.objects.filter(tool__in=rows.values()).exclude(tool__effect=Effect.READ)
    for lookup in of_writes.select_related("lookup__server"):
        lookups[lookup.tool_id].append(lookup.as_spec().model_dump(exclude_defaults=True))
        rows.setdefault(lookup.lookup.key, lookup.lookup)
    by_server = defaultdict(list)
    for key in dict.fromkeys([*pinned, *rows]):
        by_server[rows[key].server].append(rows[key])
    entries, files = [], {}
    for server, tools in by_server.items():
        entry = _server(server)
        if server.transport == Transport.REST:
            entry["definitions"] = EXPORTED_FILE.format(server.name)
            files[entry["definitions"]] = exported_requests(tools)
        entry["tools"] = {
            row.name: _tool(row, pinned.get(row.key), lookups[row.pk]) for row in tools
        }
        entries.append(entry)
    return entries, files


def _server(row: McpServer) -> dict[str, Any]:
    if row.transport in LOCAL_TRANSPORTS:
        return {"name": row.name, "transport": row.transport}
    connection = {key: getattr(row, key) for key in sorted(CONNECTION_KEYS)}
    return _stated(name=row.name, description=row.description, url=row.url, **connection)


def _tool(row: Tool, pin: ToolPin | None, lookups: list[dict[str, Any]]) -> dict[str, Any]:
    return _stated(
        effect=None if row.effect == Effect.UNCLASSIFIED else row.effect,
        timeout=row.timeout_seconds,
        case_key=row.case_key,
        sql=exported_query(row) if row.server.transport == Transport.SQL else None,
        business_key=row.business_key if row.business_key and row.effect != Effect.READ else None,
        facts=lookups or None,
        approval=pin and pin.approval and pin.approval.model_dump(exclude_defaults=True),
        bind=None if pin else False,
    )


def _rule(rule: Rule) -> dict[str, Any]:
    values = rule.model_dump(exclude_defaults=True)
    return _stated(tool=values.pop("tool"), when=values.pop("when", None), **values)


def _stated(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value not in (None, "")}
