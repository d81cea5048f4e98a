"""Raising an alert: once per incident, in the console, by e-mail and by webhook."""

import logging
from collections.abc import Sequence
from datetime import timedelta
from functools import partial

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.models import Agent, Alert, Webhook
from config.accounts.caller import Caller
from config.accounts.language import writing_to
from config.accounts.models import User
from config.accounts.roles import INTEGRATORS, PUBLISHERS
from config.core import audit
from config.core.errors import Forbidden, Invalid
from config.core.installation import absolute_url
from config.core.notifications.outbox import queue_email, queue_webhook
from config.core.stored_text import translated
from config.core.text import one_line

logger = logging.getLogger(__name__)

CALM_FOR = timedelta(minutes=10)
"""A cause that is back within this time belongs to the same incident."""
QUIET_AFTER_CLOSING = timedelta(hours=24)
MAX_NOTE_LENGTH = 500


def ongoing_alerts() -> QuerySet[Alert]:
    """The open ones, and those that a person has lately closed although their cause goes on."""
    now = timezone.now()
    goes_on = Q(seen_at__gt=now - CALM_FOR, closed_at__gt=now - QUIET_AFTER_CLOSING)
    return Alert.objects.filter(Q(closed_at=None) | (goes_on & ~Q(closed_by="")))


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
    """Call it whenever the cause is seen. People hear of it only the first time."""
    if ongoing_alerts().filter(incident=incident).update(seen_at=timezone.now()):
        return
    content = {"kind": kind, "title": title, "evidence": [*evidence], "agent": agent, "path": path}
    alert, is_new = Alert.objects.get_or_create(incident=incident, closed_at=None, defaults=content)
    if is_new:
        _tell(alert)
        line = "Alert %d (%s) was raised: %s"
        transaction.on_commit(partial(logger.warning, line, alert.pk, kind, incident))


def close_alert(incident: str) -> None:
    _close_all(Alert.objects.filter(incident=incident))


def close_calm_alerts(kinds: Sequence[str]) -> None:
    """For kinds whose causes have just been looked for."""
    _close_all(Alert.objects.filter(kind__in=kinds, seen_at__lte=timezone.now() - CALM_FOR))


def may_close(alert: Alert, caller: Caller) -> bool:
    is_editor = alert.agent is not None and alert.agent.can_be_edited_by(caller)
    return is_editor or caller.has_role(PUBLISHERS, INTEGRATORS)


@transaction.atomic
def close_by_hand(alert: Alert, *, note: str = "", actor: Caller) -> None:
    """If it is closed already, nothing changes."""
    if not may_close(alert, actor):
        raise Forbidden(_("Publishers, integrators and the agent's editors can close an alert."))
    if len(note) > MAX_NOTE_LENGTH:
        raise Invalid(_("A note has at most %d characters.") % MAX_NOTE_LENGTH, field="note")
    if _close(alert, closed_by=actor.username, note=note.strip()):
        audit.record("alert.closed", alert, actor=actor.username, details={"note": alert.note})


def link_to(alert: Alert) -> str:
    return absolute_url(f"/admin/agents/alert/{alert.pk}/change/")


@transaction.atomic
def _close_all(alerts: QuerySet[Alert]) -> None:
    for alert in alerts.filter(closed_at=None):
        _close(alert)


def _close(alert: Alert, **how: str) -> bool:
    still_open = Alert.objects.filter(pk=alert.pk, closed_at=None)
    closed = still_open.update(closed_at=timezone.now(), **how)
    alert.refresh_from_db()
    if closed:
        _tell_webhooks(alert, "closed")
    return bool(closed)


def _tell(alert: Alert) -> None:
    is_for_publishers = alert.agent and alert.kind != Alert.Kind.BUDGET
    told = Q(is_superuser=True) | Q(groups__name=PUBLISHERS if is_for_publishers else INTEGRATORS)
    if alert.agent:
        told |= Q(owned_agents=alert.agent) | Q(groups__owned_agents=alert.agent)
    for person in User.objects.filter(told, is_active=True).distinct():
        with writing_to(person):
            subject = one_line(translated(alert.title))
            body = "\n".join([*map(translated, alert.evidence), "", link_to(alert)])
        queue_email(f"alert/{alert.pk}", person.email, subject=subject, body=body)
    _tell_webhooks(alert, alert.kind)


def _tell_webhooks(alert: Alert, event: str) -> None:
    data = {
        "id": alert.pk,
        "kind": alert.kind,
        "agent": alert.agent and alert.agent.slug,
        "title": alert.title,
        "evidence": alert.evidence,
        "url": link_to(alert),
    }
    key = f"alert/{alert.pk}/{event}"
    for webhook in Webhook.objects.filter(Q(agent=alert.agent) | Q(agent=None), enabled=True):
        queue_webhook(key, webhook.url, webhook.secret, event=f"alert.{event}", data=data)
