from sessions.admin import playground, register  # noqa: F401
