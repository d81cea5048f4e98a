"""Traces as OpenTelemetry spans. Import it only when an endpoint is set."""

import os
import threading
import uuid
from collections.abc import Iterator
from datetime import datetime
from functools import cache

from opentelemetry import trace as api
from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import SERVICE_NAME, OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.id_generator import IdGenerator

from config.core.run_context import span_id
from sessions.models import Run
from sessions.tracing.assembling import Sight, trace_of
from sessions.tracing.context import Origin, origin_of
from sessions.tracing.conventions import attributes_of, name_of
from sessions.tracing.shapes import Span
from sessions.tracing.stored import Stored

CAPTURE_CONTENT = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
QUEUED_SPANS = 50_000
"""Many runs are summarised at once, which would overflow the SDK's usual queue."""


class _ChosenIds(IdGenerator, threading.local):
    """Tool servers were told these ids when they were called."""

    trace_id = span_id = 0

    def generate_trace_id(self) -> int:
        return self.trace_id

    def generate_span_id(self) -> int:
        return self.span_id


_ids = _ChosenIds()


@cache
def _tracer() -> api.Tracer:
    """Not the global provider, which would export the spans of libraries too."""
    resource = Resource.create({SERVICE_NAME: "countersign"}).merge(OTELResourceDetector().detect())
    provider = TracerProvider(resource=resource, id_generator=_ids)
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(), QUEUED_SPANS))
    return provider.get_tracer("countersign")


def send_spans(sent_before: dict[uuid.UUID, datetime | None], until: datetime) -> None:
    """Queue the spans of these runs that have ended since each was last exported."""
    stored = Stored(list(sent_before), rows_shown=0)
    wants_content = os.environ.get(CAPTURE_CONTENT, "").lower()
    sight = Sight(content=wants_content in ("true", "span_only", "span_and_event"), cost=True)
    for run_id, since in sent_before.items():
        run = stored.runs[run_id]
        origin, root = origin_of(run_id, run.traceparent), trace_of(run, stored, sight).root
        if continued := root.details.get("continued"):
            root.id += f"-{continued}"  # The span of the part that failed may have been sent.
        for span, parent_id in _with_parents(root, origin.parent_id):
            if span.ended_at and span.ended_at <= until and not (since and span.ended_at <= since):
                _send(span, span.ended_at, run, origin, parent_id)


def _with_parents(span: Span, parent_id: str) -> Iterator[tuple[Span, str]]:
    yield span, parent_id
    for child in span.children:
        yield from _with_parents(child, span_id(span.id))


def _send(span: Span, ended_at: datetime, run: Run, origin: Origin, parent_id: str) -> None:
    _ids.trace_id, _ids.span_id = int(origin.trace_id, 16), int(span_id(span.id), 16)
    is_remote = span.kind in ("model", "compaction", "request", "lookup")
    sent = _tracer().start_span(
        name_of(span),
        _under(origin, parent_id),
        api.SpanKind.CLIENT if is_remote else api.SpanKind.INTERNAL,
        attributes_of(span, run),
        start_time=_nanoseconds(span.started_at),
    )
    if span.failed:
        sent.set_status(api.StatusCode.ERROR, span.content.get("error"))
    sent.end(_nanoseconds(ended_at))


def _under(origin: Origin, parent_id: str) -> Context:
    if not parent_id:
        return Context()
    parent = api.SpanContext(
        int(origin.trace_id, 16),
        int(parent_id, 16),
        is_remote=parent_id == origin.parent_id,
        trace_flags=api.TraceFlags(int(origin.flags, 16)),
    )
    return api.set_span_in_context(api.NonRecordingSpan(parent), Context())


def _nanoseconds(moment: datetime) -> int:
    return round(moment.timestamp() * 1_000_000) * 1000
