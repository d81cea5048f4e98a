"""What the request or statement behind a connector's tool says about its effect."""

from typing import Any

from mcp_servers.models import OPERATION, Transport


def only_reads(transport: str, schema: dict[str, Any]) -> bool:
    return transport == Transport.SQL or request_line(schema)[0] == "GET"


def request_line(schema: dict[str, Any]) -> tuple[str, str]:
    """The method and path of an HTTP tool."""
    operation = schema.get(OPERATION)
    if not isinstance(operation, dict):
        return "", ""
    return str(operation.get("method", "")), str(operation.get("path", ""))
