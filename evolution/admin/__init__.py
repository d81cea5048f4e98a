from evolution.admin import practices  # noqa: F401
