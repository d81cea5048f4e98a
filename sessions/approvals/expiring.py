"""Ending the waits that nobody signed off in time."""

import uuid

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext_noop

from sessions.approvals import transitions
from sessions.approvals.recording import together
from sessions.engine import leases
from sessions.models import ToolCall

State = ToolCall.State


def expire_overdue_calls() -> None:
    overdue = ToolCall.objects.filter(expires_at__lte=timezone.now())
    for run_id in set(overdue.values_list("run", flat=True)):
        expire_calls_of(run_id)


def expire_calls_of(run_id: uuid.UUID) -> None:
    overdue = ToolCall.objects.filter(run=run_id, expires_at__lte=timezone.now())
    if not overdue.exists():
        return
    with transaction.atomic():
        run = leases.lock_run(run_id)
        with together():
            for call in overdue.order_by("position"):
                why = gettext_noop("It was not signed off in time.")
                transitions.end_wait(call, run.session_id, State.EXPIRED, why)
        transitions.continue_if_ready(run)
