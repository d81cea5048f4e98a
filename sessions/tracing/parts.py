"""Pieces that the spans of models and of calls share."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from agents.knowledge.search import Citation
from config.core import exact_json
from config.core.text import cut_short
from sessions.models import TraceStep
from sessions.tracing.shapes import Kind, Span

MAX_TEXT_LENGTH = 20_000


def present(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value not in (None, "", [], {})}


def texts(**values: Any) -> dict[str, str]:
    written = {
        name: value if isinstance(value, str) else exact_json.dumps(value)
        for name, value in present(**values).items()
    }
    return {name: cut_short(text, MAX_TEXT_LENGTH) for name, text in written.items()}


def in_order(spans: Iterable[Span]) -> list[Span]:
    return sorted(spans, key=lambda span: span.started_at)


def source_names(found: dict[str, Any] | None) -> str:
    """Never the passages themselves: the trace's reader may not be among their base's."""
    return "\n".join(Citation(**source).label for source in (found or {}).get("sources", ()))


def noted_span(kind: Kind, span_id: str, noted: dict[str, Any]) -> Span:
    details = dict(noted)
    started, ended = (
        datetime.fromtimestamp(details.pop(edge) / 1000, UTC) for edge in ("started", "ended")
    )
    return Span(
        id=span_id,
        kind=kind,
        name=", ".join(details.pop("names")),
        started_at=started,
        ended_at=ended,
        failed=bool(details["problems"]),
        details=details,
    )


def lookups_of(step: TraceStep) -> list[Span]:
    return [
        noted_span("lookup", f"step-{step.pk}-lookup-{number}", noted)
        for number, noted in enumerate((step.details or {}).get("lookups", ()))
    ]
