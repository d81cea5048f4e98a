from evolution.admin import (  # noqa: F401
    calibration,
    cases,
    diagnosis,
    evaluations,
    findings,
    frame,
    practices,
    settings,
)
