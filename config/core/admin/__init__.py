from config.core.admin import audit_log, notices  # noqa: F401
