"""A bundle's servers and their tools in the catalogue."""

from copy import copy

from django.utils.translation import gettext as _

from agents.bundles.changes import Changes
from agents.bundles.connectors import import_definitions
from agents.bundles.live_values import live_values, needed_to_add, secret_removed
from agents.bundles.offers import Offer, address_and_token, address_problems, is_local, is_moved
from agents.bundles.places import Place
from agents.bundles.reading import BundledServer
from agents.bundles.shapes import (
    CONNECTION_KEYS,
    ToolEntry,
)
from agents.tools.business_keys import key_problems
from config.accounts.roles import INTEGRATORS
from config.core.text import some_of
from mcp_servers.calls import ToolDefinition
from mcp_servers.discovery import sees_only_part, store_definitions
from mcp_servers.effects import save_tool
from mcp_servers.lookup_reads import why_it_must_read
from mcp_servers.models import CONNECTORS, Effect, McpServer, Tool, Transport

WantedTools = list[tuple[Tool, ToolEntry, Place]]


def import_server(server: BundledServer, offer: Offer, changes: Changes) -> WantedTools | None:
    """The tools to bind. None if they are not known, for a reason that has been reported."""
    entry = server.entry
    row = McpServer.objects.filter(name=entry.name).first() or McpServer(name=entry.name)
    is_sound = _check_local if is_local(server, row) else _import_connection
    if not is_sound(server, row, changes):
        return None
    if (added := import_definitions(server, row, changes)) is None:
        return None

    added += _store_offer(row, offer, changes) if isinstance(offer, list) else []
    tools = {tool.name: tool for tool in row.tools.all()}
    offered = [name for name, tool in tools.items() if tool.listed]
    wanted = dict.fromkeys(offered, ToolEntry()) if entry.tools is None else entry.tools
    if not isinstance(offer, list) and not is_local(server, row) and not row.is_connector:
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
            changes.refuse(place, message % some_of(offered))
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
    url, token = address_and_token(server, row, changes)
    written = entry.model_dump(include={"description", *CONNECTION_KEYS}, mode="json")
    stated = {key: (value, server.place / key) for key, value in written.items()}
    stated["url"] = (entry.url, server.url_place)
    values = live_values(row, stated, changes, is_new=not row.pk)
    if has_moved := is_moved(server, row):
        values["oauth_client_secret"] = ""
    if not row.pk:
        changes.require_integrator(server.place)
        if not url:
            changes.refuse(server.url_place, needed_to_add(row))
        changes.notices.append(server.url_place.says(_("Its calls will go to %s.") % url))
    elif token and token != row.token and not changes.update_live:
        difference = _("The variable holds another token than the stored one.")
        changes.refuse_live_change(server.place / "token_env", difference)
    elif (row.token and not token) or (row.oauth_client_secret and has_moved):
        changes.notices.append(server.url_place.says(secret_removed()))
    wanted = copy(row)
    vars(wanted).update(values)
    if url and (problems := address_problems(wanted)):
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
    values = live_values(tool, stated, changes, is_new=is_new)
    is_integrator = changes.actor.has_role(INTEGRATORS)
    key = {"business_key": (entry.business_key, place / "business_key")}
    values |= live_values(tool, key, changes, is_new=is_integrator and not tool.business_key)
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
