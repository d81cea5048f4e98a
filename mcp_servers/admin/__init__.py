from mcp_servers.admin import servers, tools  # noqa: F401
