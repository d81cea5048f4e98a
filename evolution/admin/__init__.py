from evolution.admin import (  # noqa: F401
    calibration,
    cases,
    comparison,
    diagnosis,
    evaluations,
    findings,
    frame,
    practices,
    proposals,
    settings,
)
