from agents.admin.business import declarations, kinds, scopes  # noqa: F401
