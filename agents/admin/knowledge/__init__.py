from agents.admin.knowledge import bases, bindings  # noqa: F401
