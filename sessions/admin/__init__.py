from sessions.admin import (  # noqa: F401
    access,
    compactions,
    dashboards,
    designer,
    embedding,
    failed_runs,
    home,
    playground,
    register,
    retention,
    runs,
    triggers,
)
