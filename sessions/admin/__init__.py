from sessions.admin import register  # noqa: F401
