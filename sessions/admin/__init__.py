from sessions.admin import home, playground, register  # noqa: F401
