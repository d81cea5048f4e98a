"""The REST calls that define a connector's tools."""

from dataclasses import asdict
from typing import Annotated

from django.urls import path
from django.utils.translation import gettext as _
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from pydantic import BaseModel, Field
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from config.accounts.api import caller_of
from config.accounts.caller import Caller
from config.accounts.roles import INTEGRATORS
from config.core.api import answers
from config.core.checking import parse_body, validate
from config.core.errors import NotFound
from config.core.shapes import Frozen, NoNul
from mcp_servers.connectors.catalogue import Defined, remove_tool
from mcp_servers.connectors.rest.by_hand import HttpTool, define_http_tool
from mcp_servers.connectors.rest.documents import MAX_FILE_BYTES
from mcp_servers.connectors.rest.importing import fixed_values, import_openapi
from mcp_servers.models import McpServer


class ToolsDefined(BaseModel):
    added: list[str]
    changed: list[str]
    unchanged: list[str]
    removed: list[str]
    to_accept: list[str] = Field(description="Denied until their change is accepted.")
    to_review: list[str] = Field(description="Writes until a second person agrees that they read.")


class OperationRemark(BaseModel):
    operation: str
    why: str


class ToolsImported(ToolsDefined):
    skipped: list[OperationRemark]
    partial: list[OperationRemark] = Field(description="Imported without an optional part.")


class _ImportOptions(BaseModel):
    replace_all: bool = False


def _integrator_and_server(request: Request, name: str) -> tuple[Caller, McpServer]:
    caller = caller_of(request)
    caller.require_role(INTEGRATORS)
    server = McpServer.objects.filter(name=name).first()
    if server is None:
        raise NotFound(_("There is no server “%s”.") % name)
    return caller, server


@extend_schema(
    operation_id="import_openapi",
    request={"application/octet-stream": OpenApiTypes.BINARY},
    parameters=[
        OpenApiParameter("replace_all", bool, description="Remove the server's other tools."),
        OpenApiParameter("fixed", str, many=True, description="A parameter's `name=value`."),
    ],
    responses=answers(ToolsImported, 403, 413),
)
@api_view(["POST"])
def openapi(request: Request, name: str) -> Response:
    """Define a REST server's tools from the OpenAPI file in the body, as JSON or YAML."""
    caller, server = _integrator_and_server(request, name)
    imported = import_openapi(
        server,
        request.read(MAX_FILE_BYTES + 1),
        actor=caller,
        replace_all=validate(_ImportOptions, request.query_params.dict()).replace_all,
        fixed=fixed_values(request.query_params.getlist("fixed")),
    )
    remarks = {k: list(map(asdict, getattr(imported.reading, k))) for k in ("skipped", "partial")}
    return Response(asdict(imported.defined) | remarks)


@extend_schema(
    operation_id="define_http_tool", request=HttpTool, responses=answers(ToolsDefined, 403)
)
@api_view(["POST"])
def http_tools(request: Request, name: str) -> Response:
    """Add a tool to a REST server, or change the one of that name."""
    caller, server = _integrator_and_server(request, name)
    tool = parse_body(HttpTool, request.body)
    return Response(asdict(define_http_tool(server, tool, actor=caller)))


class RemoveToolInput(Frozen):
    tool: Annotated[str, NoNul]


@extend_schema(
    operation_id="remove_tool", request=RemoveToolInput, responses=answers(ToolsDefined, 403)
)
@api_view(["POST"])
def remove(request: Request, name: str) -> Response:
    """Remove a tool of a REST API or a SQL database. Its calls are denied from now on."""
    caller, server = _integrator_and_server(request, name)
    tool = server.tools.filter(name=parse_body(RemoveToolInput, request.body).tool).first()
    if tool is None:
        raise NotFound(_("The server has no such tool."))
    remove_tool(tool, actor=caller)
    return Response(asdict(Defined(removed=[tool.name])))


urlpatterns = [
    path("servers/<slug:name>/openapi", openapi),
    path("servers/<slug:name>/http-tools", http_tools),
    path("servers/<slug:name>/remove-tool", remove),
]
