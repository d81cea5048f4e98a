from sessions.admin import compactions, dashboards, failed_runs, home, playground, register, runs  # noqa: F401
