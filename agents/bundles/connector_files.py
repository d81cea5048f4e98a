"""The tools that a bundle defines for a REST or SQL server: reading them, and writing them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from django.utils.translation import gettext as _
from pydantic import RootModel

from agents.arguments import schema_problem
from agents.bundles.places import Place
from agents.bundles.shapes import ServerEntry
from config.core import exact_json
from config.core.archives import Files, as_bytes, as_text
from config.core.checking import validate
from config.core.errors import Invalid, Refusal
from config.core.shapes import Frozen
from config.core.text import some_of
from mcp_servers.calls import ToolDefinition
from mcp_servers.connectors.rest.documents import read_document
from mcp_servers.connectors.rest.openapi import read_openapi
from mcp_servers.connectors.rest.operation import operation_of
from mcp_servers.connectors.sql.definitions import SqlTool, sql_tool_of
from mcp_servers.models import Tool

EXPORTED_FILE = "connectors/{}.tools.json"


class _Definition(Frozen):
    description: str = ""
    input_schema: dict[str, Any]


@dataclass
class OwnTools:
    requests: list[ToolDefinition] = field(default_factory=list)
    queries: list[SqlTool] = field(default_factory=list)
    """Whether one suits its database is known only with the server's address."""
    notices: list[str] = field(default_factory=list)


def read_own_tools(entry: ServerEntry, files: Files, place: Place, problems: list[str]) -> OwnTools:
    own = OwnTools()
    for name, tool in (entry.tools or {}).items():
        if tool.sql is not None:
            try:
                own.queries.append(validate(SqlTool, {**tool.sql, "name": name}))
            except Invalid as refusal:
                problems.append((place / "tools" / name / "sql").says(refusal.detail))
    if entry.file:
        place /= "openapi" if entry.openapi else "definitions"
        try:
            _read_requests(entry, files, place, own)
        except Refusal as refusal:
            problems.append(place.says(refusal.detail))
    return own


def _read_requests(entry: ServerEntry, files: Files, place: Place, own: OwnTools) -> None:
    if entry.file not in files:
        raise Invalid(_("The bundle has no file “%s”.") % entry.file)
    if entry.openapi:
        data, header = files[entry.openapi], entry.token_header or ""
        reading = read_openapi(data, token_header=header, fixed=entry.fixed)
        found = reading.definitions
        for words, remarks in (
            (_("%(operation)s is left out: %(why)s"), reading.skipped),
            (_("%(operation)s is imported in part: %(why)s"), reading.partial),
        ):
            own.notices += [place.says(words % vars(remark)) for remark in remarks]
    else:
        found = _definitions_in(entry.file, files[entry.file])
    own.requests = [each for each in found if entry.tools is None or each.name in entry.tools]
    if unknown := (entry.tools or {}).keys() - {each.name for each in found}:
        message = _("The file defines no tool “%(name)s”. It defines: %(known)s.")
        known = some_of(each.name for each in found)
        raise Invalid(
            " ".join([message % {"name": min(unknown), "known": known}, *own.notices[:5]])
        )


def _definitions_in(name: str, data: bytes) -> list[ToolDefinition]:
    document = read_document(as_bytes(as_text(name, data)))
    found = []
    for tool, stated in validate(RootModel[dict[str, _Definition]], document).root.items():
        if problem := schema_problem(stated.input_schema):
            raise Invalid(problem, field=tool)
        try:
            is_read = operation_of(stated.input_schema).method == "GET"
        except Invalid as refusal:
            raise Invalid(refusal.message, field=tool) from None
        found.append(
            ToolDefinition(tool, stated.description, stated.input_schema, read_only_hint=is_read)
        )
    return found


def exported_query(tool: Tool) -> dict[str, Any]:
    query = sql_tool_of(tool.name, tool.description, tool.input_schema)
    return query.model_dump(mode="json", exclude={"name"}, exclude_defaults=True)


def exported_requests(tools: Iterable[Tool]) -> bytes:
    """As the catalogue keeps them. OpenAPI could not say all of it, such as fixed values."""
    definitions = {tool.name: tool.accepted_definition for tool in tools}
    return as_bytes(f"{exact_json.dumps(definitions, indent=2)}\n")
