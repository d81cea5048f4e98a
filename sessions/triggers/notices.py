"""Telling of a trigger's runs, and of those that it could not start.

What a run said goes only to the person whose run it is, and only if they asked for that.
"""

from typing import Any

from django.db import transaction
from django.urls import reverse
from django.utils import translation
from django.utils.translation import gettext as _

from agents.alerts import close_alert, ongoing_alerts, raise_alert
from agents.models import Alert
from config.accounts.caller import Caller
from config.accounts.mail import email_person
from config.accounts.models import User
from config.core.installation import absolute_url
from config.core.notifications.outbox import queue_webhook
from sessions.models import Block, Firing, Run, Trigger

Reason, Status = Firing.Reason, Run.Status

MAX_ANSWER_LENGTH = 20_000


def page_of_trigger(trigger: Trigger) -> str:
    return reverse("admin:agents_agent_trigger", args=[trigger.agent_id, trigger.pk])


def tell_of_firing(firing: Firing) -> None:
    """People hear of each cause once, however often the trigger runs into it."""
    trigger = firing.trigger
    if not firing.reason:
        close_trouble(trigger)
        return
    _tell_webhooks(firing, f"firing/{firing.pk}/{firing.reason}")
    if firing.reason == Reason.PAUSED:
        return
    close_trouble(trigger, but=firing.reason)
    incident = alert_editors(trigger, firing.reason, firing.user)
    # The alert goes to the agent's editors, of whom this person may no longer be one.
    if not trigger.agent.can_be_edited_by(Caller.of(firing.user)):
        for alert in ongoing_alerts().filter(incident=incident):
            _email(firing.user, f"alert/{alert.pk}", "not_started", trigger, firing=firing)


def alert_editors(trigger: Trigger, reason: str, person: User) -> str:
    """Returns the incident."""
    incident = _incident(trigger, reason)
    with translation.override(None):  # Not in the language of whoever sent a delivery.
        title = _("The trigger “%s” started no run") % trigger
        evidence = [
            str(Reason(reason).label),
            _("It acts as %s.") % person.display_name,
        ]
    path = page_of_trigger(trigger)
    raise_alert(incident, Alert.Kind.TRIGGER, title, evidence, agent=trigger.agent, path=path)
    return incident


def close_trouble(trigger: Trigger, *, but: str = "") -> None:
    alerts = Alert.objects.filter(agent=trigger.agent_id, kind=Alert.Kind.TRIGGER, closed_at=None)
    own = alerts.filter(incident__startswith=_incident(trigger, ""))
    for alert in own.exclude(incident=_incident(trigger, but)):
        close_alert(alert.incident)


def tell_of_takeover(trigger: Trigger, before: User) -> None:
    key, link = f"trigger/{trigger.pk}/{trigger.revision}", absolute_url(page_of_trigger(trigger))
    _email(before, key, "taken_over", trigger, link=link)


@transaction.atomic
def tell_of_run(firing_id: int) -> None:
    """That it has ended, or waits for a person."""
    firing = Firing.objects.select_for_update().filter(pk=firing_id, is_followed=True).first()
    run = firing.run if firing else None
    if firing is None or (run and run.status == Status.RUNNING):
        return
    firing.is_followed = run is not None and run.status == Status.WAITING
    firing.told_of = run.stopped_at if run else None
    firing.save(update_fields=["is_followed", "told_of"])
    if run is None:
        return
    # Calls that wait together are one wait, although the run wakes for each decision.
    said = run.blocks.filter(kind=Block.Kind.ASSISTANT).order_by("pk").last()
    key = f"firing/{firing.pk}/{run.status}/{said.pk if said and firing.is_followed else ''}"
    _tell_webhooks(firing, key)
    trigger, path = firing.trigger, firing.conversation_path
    is_wanted = run.status != Status.COMPLETED or trigger.notify != Trigger.Notify.TROUBLE
    if path and is_wanted and run.status != Status.CANCELLED:  # They stopped it themselves.
        answer = said.text if said and run.status == Status.COMPLETED else ""
        # Another editor's choice does not put this person's answer into an e-mail.
        is_quoted = trigger.notify == Trigger.Notify.ANSWER and trigger.acts_as_id == run.user_id
        quote = answer[:MAX_ANSWER_LENGTH] if is_quoted else ""
        is_cut = is_quoted and len(answer) > MAX_ANSWER_LENGTH
        told = {"quote": quote, "is_cut": is_cut, "error": run.error if is_quoted else ""}
        _email(firing.user, key, run.status, trigger, link=absolute_url(path), **told)


def _incident(trigger: Trigger, reason: str) -> str:
    return f"trigger/{trigger.pk}/{reason}"


def _email(person: User, key: str, event: str, trigger: Trigger, **context: Any) -> None:
    email_person(key, person, "triggers/notice.txt", context | {"event": event, "trigger": trigger})


def _tell_webhooks(firing: Firing, key: str) -> None:
    trigger, path = firing.trigger, firing.conversation_path
    data = {
        "agent": trigger.agent.slug,
        "trigger": trigger.pk,
        "name": trigger.name,
        "firing": firing.pk,
        "delivery": firing.occasion if firing.source == Firing.Source.DELIVERY else None,
        "requester": firing.user.username,
        "run": firing.run_id,
        "reason": firing.reason or None,
        "url": absolute_url(path or page_of_trigger(trigger)),
    }
    for webhook in trigger.agent.webhooks.filter(enabled=True):
        queue_webhook(key, webhook.url, webhook.secret, event=f"trigger.{firing.status}", data=data)
