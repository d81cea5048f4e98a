"""The REST calls that try and define a SQL tool."""

from dataclasses import asdict
from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, Field
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from config.accounts.api import caller_of
from config.accounts.roles import INTEGRATORS
from config.core.api import answers
from config.core.checking import parse_body
from config.core.shapes import Frozen
from mcp_servers.api import CatalogueToolSerializer, named_server
from mcp_servers.connectors.sql.authoring import save_sql_tool, try_sql_tool
from mcp_servers.connectors.sql.definitions import SqlTool
from mcp_servers.models import McpServer


class SqlTrialInput(Frozen):
    tool: SqlTool
    arguments: dict[str, Any] = {}


class SqlTrial(BaseModel):
    columns: list[str]
    rows: list[dict[str, Any]] = Field(description="The first ones.")
    has_more: bool


@extend_schema(
    operation_id="define_sql_tool", request=SqlTool, responses=answers(CatalogueToolSerializer, 403)
)
@api_view(["POST"])
def define(request: Request, name: str) -> Response:
    """Add a SQL tool, or change the one of this name."""
    server = _server_for_integrator(request, name)
    tool = parse_body(SqlTool, request.body)
    save_sql_tool(server, tool, actor=caller_of(request))
    return Response(CatalogueToolSerializer(server.tools.get(name=tool.name)).data)


@extend_schema(
    operation_id="try_sql_tool", request=SqlTrialInput, responses=answers(SqlTrial, 403, 503)
)
@api_view(["POST"])
def try_out(request: Request, name: str) -> Response:
    """Run a SQL tool without saving it."""
    server = _server_for_integrator(request, name)
    body = parse_body(SqlTrialInput, request.body)
    trial = try_sql_tool(server, body.tool, body.arguments, actor=caller_of(request))
    return Response(asdict(trial))


def _server_for_integrator(request: Request, name: str) -> McpServer:
    caller_of(request).require_role(INTEGRATORS)
    return named_server(name)


urlpatterns = [
    path("servers/<slug:name>/sql-tools", define),
    path("servers/<slug:name>/sql-tools/try", try_out),
]
