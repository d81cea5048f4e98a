"""A bundle's model, servers and tools. Other agents share them, and changes are live at once."""

import os
from collections.abc import Mapping
from copy import copy
from typing import Any

from django.core.exceptions import ValidationError
from django.db import models
from django.utils.translation import gettext as _

from agents.bundles.changes import Changes, as_words, describe
from agents.bundles.connectors import import_definitions
from agents.bundles.places import Place
from agents.bundles.reading import BundledServer
from agents.bundles.shapes import (
    CONNECTION_KEYS,
    LOCAL_TRANSPORTS,
    MODEL_OPTIONS,
    ModelEntry,
    ToolEntry,
    check_as_column,
)
from agents.business_keys import key_problems
from agents.models import LanguageModel
from config.accounts.roles import INTEGRATORS
from config.core.errors import Unavailable
from mcp_servers.calls import Endpoint, ToolDefinition
from mcp_servers.discovery import fetch_definitions, sees_only_part, store_definitions
from mcp_servers.effects import save_tool
from mcp_servers.lookup_reads import why_it_must_read
from mcp_servers.models import CONNECTORS, Effect, McpServer, Tool, Transport

Offer = list[ToolDefinition] | Unavailable | None
"""A server's answer when asked for its tools. None if it was not asked."""

WantedTools = list[tuple[Tool, ToolEntry, Place]]


def import_model(entry: ModelEntry, place: Place, changes: Changes) -> LanguageModel:
    row = LanguageModel.objects.filter(name=entry.name).first() or LanguageModel(name=entry.name)
    keys = ("model", "api_base", "api_key_env", "input_price", "output_price", *MODEL_OPTIONS)
    stated = {key: (getattr(entry, key), place / key) for key in keys}
    stated["timeout_seconds"] = (entry.timeout, place / "timeout")
    values = _live_values(row, stated, changes, is_new=not row.pk)
    if not row.pk:
        changes.require_integrator(place)
        if not entry.model:
            changes.refuse(place / "model", _needed_to_add(row))
    elif row.is_moved_by(values):
        # A key goes to a new address only if the bundle names it beside that address.
        secrets = dict.fromkeys(("api_key", "extra_headers", "extra_query"), "")
        has_secrets = any(getattr(row, name) for name in secrets)
        if has_secrets or (row.api_key_env and not entry.api_key_env):
            changes.notices.append(place.says(_secret_removed()))
        values |= {**secrets, "api_key_env": entry.api_key_env or ""}
    elif values.get("api_key_env"):
        values["api_key"] = ""  # It would be used instead of the variable.
    if not row.pk:
        changes.notices.append(place.says(_where_it_goes(entry)))
    changes.save(row, values)
    for key, problem in row.problems() if values else ():
        changes.refuse(place / key, problem)
    return row


def _where_it_goes(entry: ModelEntry) -> str:
    text = _("Conversations will go to %s.") % (entry.api_base or entry.model)
    if entry.api_key_env:
        text += " " + _("So will the value of %s.") % entry.api_key_env
    return text


def ask_for_tools(server: BundledServer, changes: Changes) -> Offer:
    """Call it outside a transaction: it waits."""
    entry = server.entry
    row = McpServer.objects.filter(name=entry.name).first() or McpServer(name=entry.name)
    if _is_local(server, row) or not changes.actor.has_role(INTEGRATORS):
        return None
    wanted = copy(row)
    vars(wanted).update(entry.model_dump(include=CONNECTION_KEYS, exclude_none=True, mode="json"))
    wanted.url, wanted.token = _address_and_token(server, row, changes)
    if _is_moved(server, row):
        wanted.oauth_client_secret = ""
    is_known = Endpoint.of(wanted) == Endpoint.of(row)
    if not wanted.url or (row.pk and not is_known and not changes.update_live):
        return None
    if row.is_connector or wanted.is_connector or _address_problems(wanted):
        return None
    if not is_known and not changes.may_connect:
        changes.refuse(server.url_place, _would_connect(wanted.url, entry.token_env))
        return None
    try:
        return fetch_definitions(Endpoint.of(wanted), actor=changes.actor)
    except Unavailable as error:
        return error


def _is_local(server: BundledServer, row: McpServer) -> bool:
    return server.entry.transport in LOCAL_TRANSPORTS or row.transport in LOCAL_TRANSPORTS


def _address_problems(row: McpServer) -> list[str]:
    """Its other checks may need a secret that only the console takes."""
    try:
        row.clean()
    except ValidationError as error:
        return error.message_dict.get("url", [])
    return []


def _would_connect(url: str, variable: str | None) -> str:
    text = _("Reading its tools contacts %s.") % url
    if variable:
        text += " " + _("That sends it the value of %s.") % variable
    return text + " " + _("If you trust it, choose “Contact new addresses” (connect).")


def _is_moved(server: BundledServer, row: McpServer) -> bool:
    return row.is_moved_by(
        server.entry.model_dump(include={"url", "oauth_issuer"}, exclude_none=True)
    )


def _address_and_token(server: BundledServer, row: McpServer, changes: Changes) -> tuple[str, str]:
    """The stored token stays with the stored address."""
    url = server.entry.url or row.url
    stored = "" if _is_moved(server, row) else row.token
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
    is_sound = _check_local if _is_local(server, row) else _import_connection
    if not is_sound(server, row, changes):
        return None
    if (added := import_definitions(server, row, changes)) is None:
        return None

    added += _store_offer(row, offer, changes) if isinstance(offer, list) else []
    tools = {tool.name: tool for tool in row.tools.all()}
    offered = [name for name, tool in tools.items() if tool.listed]
    wanted = dict.fromkeys(offered, ToolEntry()) if entry.tools is None else entry.tools
    if not isinstance(offer, list) and not _is_local(server, row) and not row.is_connector:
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


def _import_connection(server: BundledServer, row: McpServer, changes: Changes) -> bool:
    entry = server.entry
    kinds = {row.transport, entry.transport or row.transport}
    if row.pk and len(kinds) > 1 and not kinds.isdisjoint(CONNECTORS):
        message = _(
            "It is “%s” here, and its tools are of that kind. Give the server another name."
        )
        changes.refuse(server.place / "transport", message % row.transport)
        return False
    url, token = _address_and_token(server, row, changes)
    written = entry.model_dump(include={"description", *CONNECTION_KEYS}, mode="json")
    stated = {key: (value, server.place / key) for key, value in written.items()}
    stated["url"] = (entry.url, server.url_place)
    values = _live_values(row, stated, changes, is_new=not row.pk)
    if is_moved := _is_moved(server, row):
        values["oauth_client_secret"] = ""
    if not row.pk:
        changes.require_integrator(server.place)
        if not url:
            changes.refuse(server.url_place, _needed_to_add(row))
        changes.notices.append(server.url_place.says(_("Its calls will go to %s.") % url))
    elif token and token != row.token and not changes.update_live:
        difference = _("The variable holds another token than the stored one.")
        changes.refuse_live_change(server.place / "token_env", difference)
    elif (row.token and not token) or (row.oauth_client_secret and is_moved):
        changes.notices.append(server.url_place.says(_secret_removed()))
    wanted = copy(row)
    vars(wanted).update(values)
    if url and (problems := _address_problems(wanted)):
        changes.refuse(server.url_place, " ".join(problems))
        return False
    changes.save(row, values | {"token": token})
    return True


def _check_local(server: BundledServer, row: McpServer, changes: Changes) -> bool:
    """A bundle never adds or starts code on this host. It takes the tools from the catalogue."""
    entry, place = server.entry, server.place / "transport"
    if not row.pk:
        if entry.transport == Transport.PYTHON:
            message = _("No installed package registers tools under the name “%s”.")
        else:
            message = _("A bundle cannot add a program. Add the server “%s” in the console first.")
        changes.refuse(place, message % entry.name)
        return False
    keys = entry.model_dump(exclude={"name", "tools", "transport"}, exclude_none=True)
    if keys or entry.transport not in (None, row.transport):
        message = _("Its transport here is “%s”. State only its name and its tools.")
        changes.refuse(place, message % row.transport)
    return True


def _store_offer(server: McpServer, offer: list[ToolDefinition], changes: Changes) -> list[str]:
    found = store_definitions(server, offer, is_partial=sees_only_part(server, changes.actor))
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
    values = _live_values(tool, stated, changes, is_new=is_new)
    is_integrator = changes.actor.has_role(INTEGRATORS)
    key = {"business_key": (entry.business_key, place / "business_key")}
    values |= _live_values(tool, key, changes, is_new=is_integrator and not tool.business_key)
    if not values or not is_integrator:
        return
    before = copy(tool)
    vars(tool).update(values)
    problems = [("business_key", each) for each in key_problems(tool) if "business_key" in values]
    if tool.effect != Effect.READ and (problem := why_it_must_read(tool)):
        problems.append(("effect", problem))
    for name, problem in problems:
        changes.refuse(place / name, problem)
    if problems:
        return
    if save_tool(tool, actor=changes.actor):
        del values["effect"]
        changes.made.append(_("Asked for a review of marking %s as only reading") % tool)
        held = _("It stays as it is until a second person has reviewed the change.")
        changes.notices.append((place / "effect").says(held))
    if values:
        changes.report_change(before, tool, list(values))


def _live_values(
    row: models.Model, stated: Mapping[str, tuple[Any, Place]], changes: Changes, *, is_new: bool
) -> dict[str, Any]:
    """The columns that the bundle states otherwise. One that it leaves out is no difference."""
    values = {}
    for column, (value, place) in stated.items():
        if value is not None and value != getattr(row, column):
            values[column] = value
            if is_new:
                continue
            if changes.actor.has_role(INTEGRATORS):
                changes.require_update_live(place, getattr(row, column), value)
            else:
                message = _(
                    "It is “%(now)s” here, and changing it needs the role integrators. "
                    "Remove the key to keep it."
                )
                changes.refuse(place, message % {"now": as_words(getattr(row, column))})
    return values


def _needed_to_add(row: models.Model) -> str:
    return _("There is no %s yet, so this key is needed.") % describe(row)


def _secret_removed() -> str:
    return _("The address changed, so its secret was removed. Enter one in the console if needed.")
