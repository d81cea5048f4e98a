"""OAuth towards MCP servers. Only `flows`, `store` and `requests` import the SDK, which is slow."""
