from evolution.admin import cases, evaluations, findings, frame, practices  # noqa: F401
