"""Importing an OpenAPI file into a REST server's tools."""

from collections.abc import Mapping
from dataclasses import dataclass

from django.utils.translation import gettext as _

from config.accounts.caller import Caller
from config.accounts.roles import INTEGRATORS
from config.core.errors import Invalid, Problems
from mcp_servers.connectors.catalogue import Defined, define_tools
from mcp_servers.connectors.rest.openapi import Reading, read_openapi
from mcp_servers.models import McpServer, Transport


@dataclass(frozen=True)
class Imported:
    defined: Defined
    reading: Reading


def require_rest_server(server: McpServer, actor: Caller) -> None:
    actor.require_role(INTEGRATORS)
    if server.transport != Transport.REST:
        raise Invalid(_("“%s” is not a REST API.") % server)


def import_openapi(
    server: McpServer,
    data: bytes,
    *,
    actor: Caller,
    replace_all: bool = False,
    fixed: Mapping[str, str] | None = None,
) -> Imported:
    """The file is someone else's text, so its changes to published tools wait to be accepted."""
    require_rest_server(server, actor)
    reading = read_openapi(data, token_header=server.token_header, fixed=fixed)
    if not reading.definitions:
        reasons = [f"{each.operation}: {each.why}" for each in reading.skipped]
        raise Problems([_("The file has no operation that can be a tool."), *reasons])
    defined = define_tools(
        server, reading.definitions, actor=actor, replace_all=replace_all, accept=False
    )
    return Imported(defined, reading)


def fixed_values(lines: list[str]) -> dict[str, str]:
    pairs = [[part.strip() for part in line.partition("=")] for line in lines if line.strip()]
    if not all(name and value for name, _equals, value in pairs):
        raise Invalid(_("Write each fixed value as name=value."), field="fixed")
    return {name: value for name, _equals, value in pairs}
