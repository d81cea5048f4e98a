"""Changing a trigger. Whoever changes what it does, or sets it going, is whom it then acts as."""

from django.db import transaction
from django.utils.translation import gettext as _

from agents import publishing
from config.accounts.caller import Caller
from config.core.edits import acting_as
from config.core.errors import Invalid, NotFound
from config.core.versioned import StaleSave
from sessions.models import Firing, Trigger
from sessions.triggers import notices
from sessions.triggers.signing import new_secret

MAX_PER_AGENT = 50


def lock_trigger(trigger_id: int) -> Trigger:
    """Every edit and every firing holds this lock, which puts them in one order."""
    trigger = Trigger.objects.select_for_update(no_key=True).filter(pk=trigger_id).first()
    if trigger is None:
        raise NotFound(_("This trigger has been deleted."))
    return trigger


def lock_as_editor(trigger: Trigger, actor: Caller) -> Trigger:
    publishing.lock_as_editor(trigger.agent_id, actor)
    return lock_trigger(trigger.pk)


def require_unchanged(stored: Trigger, revision: int | None) -> None:
    """Nobody lends their rights to a message that was changed after they read it."""
    if stored.revision != revision:
        raise StaleSave(_("Someone else changed “%s” after you opened it.") % stored)


@transaction.atomic
def save_trigger(trigger: Trigger, *, actor: Caller, replace_secret: bool = False) -> str | None:
    """Gives the webhook's secret if it is new. That is the only time that it is shown."""
    assert actor.id
    publishing.lock_as_editor(trigger.agent_id, actor)
    stored = lock_trigger(trigger.pk) if trigger.pk else None
    if stored is None and trigger.agent.triggers.count() >= MAX_PER_AGENT:
        raise Invalid(_("An agent can have %d triggers.") % MAX_PER_AGENT)
    if replace_secret and trigger.is_schedule:
        raise Invalid(_("Only a webhook has a secret."))
    # The person before knows the old secret, and could start runs as this one with it.
    changes_hands = stored is None or stored.acts_as_id != actor.id
    secret = new_secret() if not trigger.is_schedule and (changes_hands or replace_secret) else None
    trigger.acts_as_id, trigger.secret = actor.id, secret or trigger.secret
    _write(trigger, stored, actor)
    if stored and changes_hands:
        notices.tell_of_takeover(trigger, stored.acts_as)
    return secret


@transaction.atomic
def pause_trigger(trigger: Trigger, *, actor: Caller) -> None:
    """It starts nothing, so any editor may do it without taking the trigger over."""
    stored = lock_as_editor(trigger, actor)
    if stored.enabled:
        stored.enabled = False
        _write(stored, None, actor)


def pause_for_deactivation(locked: Trigger, actor: str) -> None:
    """It stays paused until an editor turns it on, which makes it act as them."""
    locked.enabled = False
    _write(locked, None, Caller(None, actor))
    notices.alert_editors(locked, Firing.Reason.DEACTIVATED, locked.acts_as)


@transaction.atomic
def delete_trigger(trigger: Trigger, *, actor: Caller) -> None:
    """Its runs go on, and their conversations stay."""
    stored = lock_as_editor(trigger, actor)
    notices.close_trouble(stored)
    with acting_as(actor.username):
        stored.delete()


def _write(trigger: Trigger, before: Trigger | None, actor: Caller) -> None:
    notices.close_trouble(trigger)
    with acting_as(actor.username):
        trigger.save()
    # Otherwise a time that has just fallen due is kept for the sweep.
    if before is None or _timing(before) != _timing(trigger):
        trigger.next_at = next(iter(trigger.next_times()), None)
        Trigger.objects.filter(pk=trigger.pk).update(next_at=trigger.next_at)


def _timing(trigger: Trigger) -> object:
    return trigger.cron, trigger.time_zone, trigger.enabled
