from skills.admin import skills, sources  # noqa: F401
