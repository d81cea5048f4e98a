"""Test deliveries, which take the same way as real ones."""

import uuid

from django.db import transaction
from django.utils.translation import gettext as _

from agents.models import Webhook
from config.accounts.caller import Caller
from config.accounts.roles import INTEGRATORS
from config.core import audit
from config.core.errors import Forbidden
from config.core.models import Notice
from config.core.notifications.outbox import queue_webhook

TEST_EVENT = "webhook.test"
UNDER_WAY = (Notice.State.PENDING, Notice.State.RUNNING)


@transaction.atomic
def send_test(webhook: Webhook, *, actor: Caller) -> None:
    """While one test is under way, asking again changes nothing."""
    if webhook.agent is None:
        actor.require_role(INTEGRATORS)
    elif not webhook.agent.can_be_edited_by(actor):
        raise Forbidden(_("Only this agent's editors can test its webhooks."))
    audit.lock_chain()
    if (last := last_test(webhook)) and last.state in UNDER_WAY:
        return
    data = {"agent": webhook.agent and webhook.agent.slug, "webhook": webhook.pk}
    queue_webhook(f"test/{uuid.uuid4()}", webhook.url, webhook.secret, event=TEST_EVENT, data=data)
    audit.record("webhook.tested", webhook, actor=actor.username)


def last_test(webhook: Webhook) -> Notice | None:
    """The latest since the webhook was saved: an earlier one says nothing about it now."""
    tests = Notice.objects.filter(subject=TEST_EVENT, created_at__gte=webhook.updated_at)
    return tests.filter(body__endswith=f'"webhook":{webhook.pk}}}').order_by("pk").last()
