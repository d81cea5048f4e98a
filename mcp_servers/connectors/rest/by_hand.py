"""One HTTP tool, as an integrator describes it in the console's form or over the API."""

from typing import Annotated, Any, Literal

from django.db import transaction
from django.utils.translation import gettext as _
from pydantic import Field

from config.accounts.caller import Caller
from config.core import exact_json
from config.core.errors import Invalid
from config.core.shapes import Frozen, NoNul
from mcp_servers.calls import ToolDefinition
from mcp_servers.connectors.catalogue import Defined, define_tools
from mcp_servers.connectors.rest.importing import require_rest_server
from mcp_servers.connectors.rest.operation import (
    FORM,
    JSON,
    MAX_PARAMETERS,
    Method,
    Parameter,
    Place,
    ToolBuilder,
    is_same_header,
    operation_of,
)
from mcp_servers.models import McpServer, Tool

Kind = Literal["string", "number", "integer", "boolean", "array", "object", "kept"]

_FIXED_KINDS: dict[str, tuple[type, ...]] = {
    "number": (int, exact_json.Number),
    "integer": (int,),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
}


class HttpParameter(Frozen):
    name: str = Field(min_length=1, max_length=200)
    place: Place
    type: Kind = Field("string", description="`kept` leaves the type that it has now.")
    required: bool = False
    description: str = Field("", max_length=2000)
    value: str = Field("", max_length=2000, description="Always sent. It is then no argument.")
    slashes: bool = Field(False, description="Whether a value in the path may hold them.")


class HttpTool(Frozen):
    name: Annotated[str, NoNul]
    description: str = Field(min_length=1, max_length=4000)
    method: Method
    path: str
    body: Literal["json", "form"] = "json"
    parameters: tuple[HttpParameter, ...] = Field((), max_length=MAX_PARAMETERS)


@transaction.atomic
def define_http_tool(server: McpServer, tool: HttpTool, *, actor: Caller) -> Defined:
    """Add it, or change the tool of that name. What a file said about its arguments is kept."""
    require_rest_server(server, actor)
    for each in tool.parameters:
        if each.place == "header" and is_same_header(each.name, server.token_header):
            raise Invalid(_("A tool cannot set “%s”.") % each.name)
    stored = server.tools.filter(name=tool.name).first()
    return define_tools(server, [_definition(tool, stored)], actor=actor)


def _definition(tool: HttpTool, stored: Tool | None) -> ToolDefinition:
    was = stored.offered_definition["input_schema"] if stored else {}
    before = operation_of(was) if was else None
    earlier = {(each.place, each.name): each for each in (before.parameters if before else ())}
    builder = ToolBuilder(tool.method, tool.path)
    had_body = bool(before and before.content_type and before.method == tool.method)
    if had_body or any(each.place in ("body", "whole_body") for each in tool.parameters):
        json_type = before.content_type if before and before.content_type != FORM else ""
        builder.content_type = FORM if tool.body == "form" else json_type or JSON
    for each in tool.parameters:
        old = earlier.get((each.place, each.name))
        style: str = old.style if old and old.style != "slashes" else "plain"
        style = "slashes" if each.slashes and each.place == "path" else style
        if each.value:
            builder.fix(each.name, each.place, _fixed_value(each), style=style)
            continue
        schema = _schema(each, _schema_of(old, was))
        argument = old.argument if old else ""
        builder.add(
            each.name, each.place, schema, required=each.required, style=style, argument=argument
        )
    return builder.definition(tool.name, tool.description, was.get("$defs", {}))


def _schema_of(parameter: Parameter | None, schema: dict[str, Any]) -> dict[str, Any]:
    found = parameter and schema.get("properties", {}).get(parameter.argument)
    return found if isinstance(found, dict) else {}


def _schema(parameter: HttpParameter, old: dict[str, Any]) -> dict[str, Any]:
    is_kept = parameter.type in ("kept", old.get("type"))
    schema = dict(old) if is_kept else {"type": parameter.type}
    schema.pop("description", None)
    return schema | ({"description": parameter.description} if parameter.description else {})


def _fixed_value(parameter: HttpParameter) -> object:
    if parameter.type not in _FIXED_KINDS:
        return parameter.value
    try:
        value = exact_json.loads(parameter.value)
    except ValueError:
        value = None
    if type(value) not in _FIXED_KINDS[parameter.type]:
        raise Invalid(_("The fixed value of “%s” is not of its type.") % parameter.name)
    return value


def as_http_tool(tool: Tool) -> dict[str, Any]:
    """The values of the HttpTool that would leave it as it is."""
    latest = tool.offered_definition
    operation = operation_of(latest["input_schema"])
    return {
        "name": tool.name,
        "description": latest["description"],
        "method": operation.method,
        "path": operation.path,
        "body": "form" if operation.content_type == FORM else "json",
        "parameters": [_row(each, latest["input_schema"]) for each in operation.parameters],
    }


def _row(parameter: Parameter, schema: dict[str, Any]) -> dict[str, Any]:
    own, value = _schema_of(parameter, schema), parameter.value
    kind = own.get("type")
    if not parameter.argument:
        kind = next((k for k, types in _FIXED_KINDS.items() if type(value) in types), "string")
        value = value if isinstance(value, str) else exact_json.dumps(value)
    return {
        "name": parameter.name,
        "place": parameter.place,
        "type": kind if kind in ("string", *_FIXED_KINDS) else "kept",
        "required": parameter.argument in schema.get("required", ()),
        "description": own.get("description", ""),
        "value": value or "",
        "slashes": parameter.style == "slashes",
    }
