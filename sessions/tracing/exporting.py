"""Deciding which spans are due for export. It happens where runs are summarised, off their path."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from django.conf import settings
from django.db import transaction
from django.dispatch import receiver
from django.utils import timezone

from sessions.models import Run, RunSummary
from sessions.outcomes.summaries import runs_summarised


@receiver(runs_summarised)
def export_spans(summaries: Sequence[RunSummary], **_: Any) -> None:
    """Only of runs at rest: their rows are locked, so no span that has ended is still unwritten."""
    if not settings.OTLP_ENDPOINT:
        return
    if runs := [summary.run for summary in summaries if summary.status != Run.Status.RUNNING]:
        now, sent_before = timezone.now(), {run.pk: run.spans_sent_at for run in runs}
        Run.objects.filter(pk__in=list(sent_before)).update(spans_sent_at=now)
        transaction.on_commit(partial(_send, sent_before, now), robust=True)


def _send(*period: Any) -> None:
    from sessions.tracing.otlp import send_spans  # It imports the SDK.

    send_spans(*period)
