from evolution.admin import frame, practices  # noqa: F401
