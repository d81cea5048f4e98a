from sessions.admin import compactions, failed_runs, home, playground, register  # noqa: F401
