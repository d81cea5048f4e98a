"""A bundle's model, servers and tools. Other agents share them, and changes are live at once."""

import os
from collections.abc import Mapping
from copy import copy
from typing import Any

from django.db import models
from django.utils.translation import gettext as _

from agents.bundles.changes import Changes, describe
from agents.bundles.places import Place
from agents.bundles.reading import BundledServer
from agents.bundles.shapes import ModelEntry, ToolEntry, check_as_column
from agents.llm.endpoint import ModelEndpoint
from agents.models import LanguageModel
from config.accounts.roles import INTEGRATORS
from config.core.errors import Unavailable
from mcp_servers.calls import Endpoint, ToolDefinition
from mcp_servers.discovery import fetch_definitions, store_definitions
from mcp_servers.models import McpServer, Tool

Offer = list[ToolDefinition] | Unavailable | None
"""A server's answer when asked for its tools. None if it was not asked."""

WantedTools = list[tuple[Tool, ToolEntry, Place]]


def import_model(entry: ModelEntry, place: Place, changes: Changes) -> LanguageModel:
    row = LanguageModel.objects.filter(name=entry.name).first() or LanguageModel(name=entry.name)
    stated = {
        key: (getattr(entry, key), place / key) for key in ("model", "api_base", "api_key_env")
    }
    values = _live_values(row, stated, changes, is_new=not row.pk)
    if not row.pk:
        changes.require_integrator(place)
        if not entry.model:
            changes.refuse(place / "model", _needed_to_add(row))
    elif _destination(row, values) != _destination(row, {}):
        # A key goes to a new address only if the bundle names it beside that address.
        keys = {"api_key": "", "api_key_env": entry.api_key_env or ""}
        if row.api_key or (row.api_key_env and not entry.api_key_env):
            changes.notices.append(place.says(_secret_removed()))
        values |= keys
    elif values.get("api_key_env"):
        values["api_key"] = ""  # It would be used instead of the variable.
    changes.save(row, values)
    return row


def _destination(row: LanguageModel, values: Mapping[str, Any]) -> tuple[str, str]:
    changed = copy(row)
    vars(changed).update(values)
    endpoint = ModelEndpoint.of(changed)
    return endpoint.provider, endpoint.api_base


def ask_for_tools(server: BundledServer, changes: Changes) -> Offer:
    """Call it outside a transaction: it waits."""
    entry = server.entry
    row = McpServer.objects.filter(name=entry.name).first() or McpServer(name=entry.name)
    url, token = _address_and_token(server, row, changes)
    may_go_there = not row.pk or changes.update_live or (url, token) == (row.url, row.token)
    if not (url and may_go_there and changes.actor.has_role(INTEGRATORS)):
        return None
    try:
        return fetch_definitions(Endpoint(entry.name, url, token), actor=changes.actor)
    except Unavailable as error:
        return error


def _address_and_token(server: BundledServer, row: McpServer, changes: Changes) -> tuple[str, str]:
    """The stored token stays with the stored address."""
    url = server.entry.url or row.url
    stored = row.token if url == row.url else ""
    variable, place = server.entry.token_env, server.place / "token_env"
    if not variable:
        return url, stored
    if not changes.actor.has_role(INTEGRATORS):
        changes.require_integrator(place)
        return url, stored
    token = os.environ.get(variable, "").strip() or stored
    try:
        check_as_column(McpServer, "token", token)
    except ValueError as error:
        changes.refuse(place, f"{variable}: {error}")
        return url, stored
    if not token:
        changes.refuse(place, _("The environment variable %s is not set.") % variable)
    return url, token


def import_server(server: BundledServer, offer: Offer, changes: Changes) -> WantedTools | None:
    """The tools to bind. None if they are not known, for a reason that has been reported."""
    entry = server.entry
    row = McpServer.objects.filter(name=entry.name).first() or McpServer(name=entry.name)
    url, token = _address_and_token(server, row, changes)
    moves = _live_values(row, {"url": (entry.url, server.url_place)}, changes, is_new=not row.pk)
    if not row.pk:
        changes.require_integrator(server.place)
        if not url:
            changes.refuse(server.url_place, _needed_to_add(row))
    elif token and token != row.token and not changes.update_live:
        difference = _("The variable holds another token than the stored one.")
        changes.refuse_live_change(server.place / "token_env", difference)
    elif moves and row.token and not token:
        changes.notices.append(server.url_place.says(_secret_removed()))
    changes.save(row, {"url": url, "token": token})

    added = _store_offer(row, offer, changes) if isinstance(offer, list) else []
    tools = {tool.name: tool for tool in row.tools.all()}
    offered = [name for name, tool in tools.items() if tool.listed]
    wanted = dict.fromkeys(offered, ToolEntry()) if entry.tools is None else entry.tools
    if not isinstance(offer, list):
        never_read = entry.tools is None and not row.discovered_at
        if never_read or not set(wanted) <= set(offered):
            if offer or not changes.problems:
                changes.refuse(server.url_place, offer or _("Its tools have not all been read."))
            return None
        if offer:
            kept = _("The definitions that were read earlier are used.")
            changes.notices.append(server.url_place.says(f"{offer} {kept}"))

    found: WantedTools = []
    for name, stated in wanted.items():
        place = server.place / "tools" / name
        if name in offered:
            _import_tool(tools[name], stated, place, changes, is_new=name in added)
            found.append((tools[name], stated, place))
        else:
            message = _("The server offers no such tool. It offers: %s.")
            changes.refuse(place, message % (", ".join(offered[:20]) or "-"))
    return found


def _store_offer(server: McpServer, offer: list[ToolDefinition], changes: Changes) -> list[str]:
    found = store_definitions(server, offer)
    for message, names in (
        (_("Added tools of “%(server)s”: %(names)s"), found.added),
        (_("“%(server)s” has changed the definition of: %(names)s"), found.changed),
        (_("“%(server)s” no longer offers: %(names)s"), found.removed),
    ):
        if names:
            changes.made.append(message % {"server": server, "names": ", ".join(names)})
    return found.added


def _import_tool(
    tool: Tool, entry: ToolEntry, place: Place, changes: Changes, *, is_new: bool
) -> None:
    stated = {
        "effect": (entry.effect and entry.effect.value, place / "effect"),
        "timeout_seconds": (entry.timeout, place / "timeout"),
        "case_key": (entry.case_key, place / "case_key"),
    }
    changes.save(tool, _live_values(tool, stated, changes, is_new=is_new))


def _live_values(
    row: models.Model, stated: Mapping[str, tuple[Any, Place]], changes: Changes, *, is_new: bool
) -> dict[str, Any]:
    """The columns that the bundle states otherwise. One that it leaves out is no difference."""
    values = {}
    for column, (value, place) in stated.items():
        if value is not None and value != getattr(row, column):
            values[column] = value
            if not is_new:
                changes.require_integrator(place)
                changes.require_update_live(place, getattr(row, column), value)
    return values


def _needed_to_add(row: models.Model) -> str:
    return _("There is no %s yet, so this key is needed.") % describe(row)


def _secret_removed() -> str:
    return _("The address changed, so its secret was removed. Enter one in the console if needed.")
