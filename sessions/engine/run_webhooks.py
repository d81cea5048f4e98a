"""Telling an account's webhook that its run has ended or waits.

It names no message, argument, result or error, so nothing that is held for review can leave by it.
"""

import uuid

from django.db.models import Q

from config.accounts.models import RunWebhook
from config.core.installation import absolute_url
from config.core.notifications.outbox import queue_webhook
from sessions.models import Run, ToolCall

APPROVALS_LISTED = 100


def tell_if_stopped(run_id: uuid.UUID) -> None:
    """In the transaction that changed this run or sub-agent's run, so that no crash loses it."""
    has_webhook = Run.objects.filter(pk=run_id, rehearsal=False, user__run_webhook__isnull=False)
    for parent_root in has_webhook.values_list("root", flat=True):
        root = Run.objects.select_related("session__agent").get(pk=parent_root or run_id)
        webhook = RunWebhook.objects.filter(user=root.user_id).first()
        if webhook and root.status != Run.Status.RUNNING:
            _queue(root, webhook)


def _queue(run: Run, webhook: RunWebhook) -> None:
    # A run can wait, or fail, more than once.
    event_id = uuid.uuid5(run.pk, f"{run.status}/{run.stopped_at}")
    calls = ToolCall.objects.filter(Q(run=run) | Q(run__root=run), asked_at__isnull=False)
    waiting = calls.filter(Q(expires_at__isnull=False) | Q(state=ToolCall.State.UNKNOWN))
    listed = waiting.order_by("created_at", "position")[:APPROVALS_LISTED]
    data = {
        "id": event_id,
        "run": run.pk,
        "agent": run.session.agent.slug,
        "session": run.session.key,
        "status": run.status,
        "url": absolute_url(f"/api/v1/runs/{run.pk}"),
        "approvals": list(listed.values_list("id", flat=True)),
    }
    event = f"run.{run.status}"
    queue_webhook(f"run/{event_id}", webhook.url, webhook.secret, event=event, data=data)
