from config.core.admin import audit_log  # noqa: F401
