from sessions.admin import failed_runs, home, playground, register  # noqa: F401
