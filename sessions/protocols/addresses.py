"""The links that a protocol's answers hold."""

from django.conf import settings
from django.urls import reverse

from config.core.consumers import StreamConsumer
from sessions.batches.rows import FOR_EACH_ROW
from sessions.models import ToolCall


def origin_of(consumer: StreamConsumer) -> str:
    """Without a public address, the one at which this client has reached us."""
    scheme = consumer.scope.get("scheme", "http")
    return settings.PUBLIC_URL or f"{scheme}://{consumer.header(b'host')}"


def page_of(call: ToolCall, origin: str) -> str:
    """Where a person deals with a call that waits."""
    if call.tool == FOR_EACH_ROW:
        return origin + reverse("batch-page", args=[call.turn])
    return origin + reverse("approval-page", args=[call.pk])
