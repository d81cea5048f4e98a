from mcp_servers.models.oauth import OAuthRecord
from mcp_servers.models.server import (
    CONNECTORS,
    OAUTH,
    OVER_HTTP,
    PERSONAL_OAUTH,
    Authentication,
    McpServer,
    Transport,
)
from mcp_servers.models.tool import OPERATION, Effect, FactLookup, Tool, definition_hash

__all__ = [
    "CONNECTORS",
    "OAUTH",
    "OPERATION",
    "OVER_HTTP",
    "PERSONAL_OAUTH",
    "Authentication",
    "Effect",
    "FactLookup",
    "McpServer",
    "OAuthRecord",
    "Tool",
    "Transport",
    "definition_hash",
]
