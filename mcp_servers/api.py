"""The REST calls for servers and their tools."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from typing import Annotated, Any

from django.core.exceptions import ValidationError
from django.db.models import Model
from django.urls import path
from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, Field
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from config.accounts.api import caller_of
from config.accounts.resources import Resource
from config.accounts.roles import INTEGRATORS
from config.core.api import answers
from config.core.checking import parse_body, validate
from config.core.errors import NotFound, Unavailable
from config.core.serializers import ByName, RowSerializer, SecretHolderSerializer
from config.core.shapes import Frozen, NoNul
from mcp_servers.definitions import accept_definition
from mcp_servers.discovery import discover_tools
from mcp_servers.effects import save_tool
from mcp_servers.lookups import BusinessKey
from mcp_servers.models import McpServer, Tool, Transport


class McpServerSerializer(SecretHolderSerializer):
    final_fields = ("name",)
    shown_fields = ("discovered_at", "discovery_error")

    class Meta:
        model = McpServer

    def check(self, row: McpServer, changed: Mapping[str, Any]) -> None:
        was_code = McpServer.objects.filter(pk=row.pk, transport=Transport.PYTHON).exists()
        if was_code != (row.transport == Transport.PYTHON):
            message = _("Only an installed package can add or take away Python tools.")
            raise ValidationError({"transport": message})


class _Keyed(Frozen):
    business_key: BusinessKey


class CatalogueToolSerializer(RowSerializer):
    shown_fields = (
        "name",
        "description",
        "input_schema",
        "changed_definition",
        "read_only_hint",
        "listed",
    )
    hidden_fields = ("server",)

    key = serializers.CharField(read_only=True, help_text="Such as `ledger.pay`.")
    offered_hash = serializers.CharField(read_only=True, help_text="Of what the server now gives.")

    class Meta:
        model = Tool

    def validate_business_key(self, value: Any) -> list[str]:
        return validate(_Keyed, {"business_key": value}).business_key


class ToolByKey(ByName):
    """A tool, as `ledger.pay`."""

    def __init__(self, **options: Any) -> None:
        super().__init__(slug_field="name", queryset=Tool.objects.all(), **options)

    def to_internal_value(self, data: Any) -> Tool:
        tool = Tool.objects.by_key([data]).get(data) if _is_text(data) else None
        if tool is None:
            raise serializers.ValidationError(_("Name a tool of the catalogue, as server.tool."))
        return tool

    def to_representation(self, tool: Any) -> str:
        return tool.key


def _is_text(data: object) -> bool:
    return isinstance(data, str) and "\0" not in data


class Servers(Resource):
    """MCP servers. Saving a new address or secret reads the server's tools."""

    noun = "server"
    serializer_class = McpServerSerializer
    lookup_field = "name"
    is_redirected = False

    def save(self, row: McpServer) -> None:
        stored = McpServer.objects.filter(pk=row.pk).first()
        self.is_redirected = stored is None or stored.destination() != row.destination()
        row.save()

    def after_commit(self, row: McpServer, changed: dict[str, Any]) -> None:
        has_new_secret = not changed.keys().isdisjoint(self.serializer_class().secrets)
        if (self.is_redirected or has_new_secret) and row.transport != Transport.PYTHON:
            with suppress(Unavailable):  # The answer has the reason, as `discovery_error`.
                discover_tools(row, actor=self.caller)


class Tools(Resource):
    """A server's tools. Only the server adds and removes them."""

    noun = "tool"
    serializer_class = CatalogueToolSerializer
    lookup_field = "name"
    is_held = False

    def parent(self) -> dict[str, Model]:
        return {"server": named_server(self.kwargs["server"])}

    def save(self, row: Tool) -> None:
        self.is_held = save_tool(row, actor=self.caller)

    @extend_schema(
        responses=answers(CatalogueToolSerializer, 403, 412, 428) | {202: CatalogueToolSerializer}
    )
    def partial_update(self, request: Request, **path: Any) -> Response:
        """202 means that the effect stays as it was until a review request is approved."""
        response = super().partial_update(request, **path)
        response.status_code = 202 if self.is_held else 200
        return response


class ToolsFound(BaseModel):
    added: list[str]
    changed: list[str]
    removed: list[str]


@extend_schema(operation_id="discover_tools", request=None, responses=answers(ToolsFound, 403, 503))
@api_view(["POST"])
def discover(request: Request, name: str) -> Response:
    """Read the server's tools into the catalogue."""
    caller = caller_of(request)
    caller.require_role(INTEGRATORS)
    return Response(asdict(discover_tools(named_server(name), actor=caller)))


class AcceptInput(Frozen):
    tool: Annotated[str, NoNul]
    reviewed_hash: str = Field(description="The tool's `offered_hash` as you read it.")


@extend_schema(
    operation_id="accept_definition",
    request=AcceptInput,
    responses=answers(CatalogueToolSerializer, 403, 409),
)
@api_view(["POST"])
def accept(request: Request, name: str) -> Response:
    """Accept a tool's `changed_definition`."""
    caller = caller_of(request)
    caller.require_role(INTEGRATORS)
    body = parse_body(AcceptInput, request.body)
    tool = named_server(name).tools.filter(name=body.tool).first()
    if tool is None:
        raise NotFound(_("The server has no such tool."))
    tool = accept_definition(tool.pk, actor=caller, reviewed_hash=body.reviewed_hash)
    return Response(CatalogueToolSerializer(tool).data)


def named_server(name: str) -> McpServer:
    server = McpServer.objects.filter(name=name).first()
    if server is None:
        raise NotFound(_("There is no MCP server “%s”.") % name)
    return server


urlpatterns = [
    *Servers.urls("servers", "slug"),
    path("servers/<slug:name>/discover", discover),
    path("servers/<slug:name>/accept", accept),
    *Tools.urls("servers/<slug:server>/tools", "path", fixed_rows=True),
]
