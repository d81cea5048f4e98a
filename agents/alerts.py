"""Raising an alert: once per incident, in the console, by e-mail and by webhook."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from agents.models import Agent, Alert, Webhook
from config.accounts.models import User
from config.accounts.roles import INTEGRATORS, PUBLISHERS
from config.core.installation import absolute_url
from config.core.notifications.outbox import queue_email, queue_webhook


@transaction.atomic
def raise_alert(
    incident: str,
    kind: str,
    title: str,
    evidence: Sequence[str],
    *,
    agent: Agent | None = None,
    path: str = "",
) -> None:
    """Nothing happens while an alert of this incident is open."""
    content = {"kind": kind, "title": title, "evidence": [*evidence], "agent": agent, "path": path}
    alert, is_new = Alert.objects.get_or_create(incident=incident, closed_at=None, defaults=content)
    if is_new:
        _tell(alert)


def close_alert(incident: str) -> None:
    Alert.objects.filter(incident=incident, closed_at=None).update(closed_at=timezone.now())


def _tell(alert: Alert) -> None:
    key, link = f"alert/{alert.pk}", absolute_url(alert.path or "/admin/")
    told = Q(is_superuser=True) | Q(groups__name=PUBLISHERS if alert.agent else INTEGRATORS)
    if alert.agent:
        told |= Q(owned_agents=alert.agent) | Q(groups__owned_agents=alert.agent)
    body = "\n".join([*alert.evidence, "", link])
    for address in set(User.objects.filter(told, is_active=True).values_list("email", flat=True)):
        queue_email(key, address, subject=alert.title, body=body)
    agent = alert.agent and alert.agent.slug
    data = {"agent": agent, "title": alert.title, "evidence": alert.evidence, "url": link}
    for webhook in Webhook.objects.filter(agent=alert.agent, enabled=True):
        queue_webhook(key, webhook.url, webhook.secret, event=f"alert.{alert.kind}", data=data)
