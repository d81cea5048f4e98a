"""Adding servers from the `mcpServers` JSON that MCP clients share."""

import re
from typing import Literal

import pydantic
from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.text import slugify
from django.utils.translation import gettext as _

from config.accounts.caller import Caller
from config.accounts.roles import INTEGRATORS
from config.core import exact_json
from config.core.checking import validate
from config.core.errors import Invalid, Problems
from mcp_servers.commands import command_line
from mcp_servers.models import McpServer, Transport

MAX_SERVERS = 20
_PLACEHOLDER = re.compile(r"\$\{.*\}|<.*>")


class _Entry(pydantic.BaseModel):
    """Keys of other clients, such as `autoApprove`, are ignored: they grant nothing here."""

    url: str = pydantic.Field(
        "", validation_alias=pydantic.AliasChoices("url", "serverUrl", "httpUrl")
    )
    type: Literal[
        "http", "streamable-http", "streamable_http", "streamableHttp", "sse", "stdio", ""
    ] = pydantic.Field("", validation_alias=pydantic.AliasChoices("type", "transport"))
    headers: dict[str, str] = {}
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    disabled: bool = False
    description: str = ""


@transaction.atomic
def add_pasted_servers(text: str, *, actor: Caller) -> list[McpServer]:
    """All of them, or none. Their tools have yet to be read."""
    actor.require_role(INTEGRATORS)
    added, problems = [], []
    for name, stated in _entries(text).items():
        try:
            server = _as_server(name, validate(_Entry, stated))
            server.full_clean()
        except Invalid as error:
            problems.append(f"{name}: {error.detail}")
        except ValidationError as error:
            problems += [f"{name}: {message}" for message in error.messages]
        else:
            server.save()
            added.append(server)
    if problems:
        raise Problems(problems)
    return added


def _entries(text: str) -> dict[str, object]:
    try:
        value = exact_json.loads(text.lstrip("\ufeff"))
    except ValueError as error:
        raise Problems([_("This is not valid JSON (%s).") % error]) from None
    listed = value.get("mcpServers") or value.get("servers") if isinstance(value, dict) else None
    if not isinstance(listed, dict) or len(listed) > MAX_SERVERS:
        raise Problems(
            [_("Paste an object with 1 to %d servers under “mcpServers”.") % MAX_SERVERS]
        )
    return listed


def _as_server(name: str, entry: _Entry) -> McpServer:
    if any(_PLACEHOLDER.search(value) for value in (*entry.headers.values(), *entry.env.values())):
        raise Invalid(_("Replace its placeholders with the real values."))
    if "\0" in "".join((entry.description, *entry.env, *entry.env.values())):
        raise Invalid(_("Remove the NUL character from it."))
    server = McpServer(name=slugify(name), description=entry.description, online=not entry.disabled)
    if entry.command:
        server.transport, server.command = Transport.STDIO, _listed_command(entry)
        server.variables = " ".join(f"{key}={value}" for key, value in entry.env.items())
        return server
    is_sse = entry.type == "sse" or (not entry.type and entry.url.endswith("/sse"))
    server.transport, server.url = Transport.SSE if is_sse else Transport.HTTP, entry.url
    if len(entry.headers) > 1:
        raise Invalid(_("A server can be given one secret header, and this has more."))
    for header, value in entry.headers.items():
        if header.lower() == "authorization" and value.startswith("Bearer "):
            server.token = value.removeprefix("Bearer ")
        else:
            server.token_header, server.token = header, value
    return server


def _listed_command(entry: _Entry) -> str:
    for name in settings.STDIO_COMMANDS:
        if command_line(name) == (entry.command, *entry.args):
            return name
    raise Invalid(
        _(
            "It would run a program on this host. An administrator must first list this command, "
            "with the same arguments, in COUNTERSIGN_STDIO_COMMANDS."
        )
    )
