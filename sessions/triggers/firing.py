"""Starting a trigger's run. Firing and run are stored together, under the trigger's lock."""

import hashlib
import uuid
from collections.abc import Mapping
from datetime import datetime, timedelta
from itertools import takewhile

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from agents.live import LiveAgent, live_agent
from agents.llm.budgets.wording import OverBudget, RateLimited
from agents.models.owned import is_editor
from config.accounts.caller import Caller, present_caller
from config.core import audit
from config.core.errors import Conflict, Invalid, NotFound, TooManyRequests
from sessions.engine.starting import NewMessage, start_run_of
from sessions.models import Firing, Run, Session, Trigger
from sessions.models.run import MAX_TITLE_LENGTH
from sessions.triggers import messages, notices
from sessions.triggers.editing import lock_as_editor, lock_trigger, require_unchanged
from sessions.triggers.schedules import times_after
from sessions.triggers.signing import verified_id

Reason, Source = Firing.Reason, Firing.Source

CATCH_UP_WITHIN = timedelta(hours=12)
ON_TIME_WITHIN = timedelta(minutes=1)
KEEP_IDLE_FIRINGS = timedelta(days=30)
MAX_PER_MINUTE = 60
MAX_RUNNING = 20
MAX_UNFINISHED = 500
RETRY_AFTER_SECONDS = 60


class TooMany(TooManyRequests):
    code = "too_many"

    def __init__(self, message: str) -> None:
        super().__init__(message, retry_after_seconds=RETRY_AFTER_SECONDS)


class NotStarted(Conflict):
    def __init__(self, reason: str) -> None:
        super().__init__(str(Reason(reason).label))
        self.code = str(reason)


@transaction.atomic
def fire_if_due(trigger_id: int) -> None:
    """One firing stands for all the times that have passed."""
    trigger, now = lock_trigger(trigger_id), timezone.now()
    first = trigger.next_at
    if first is None or first > now:
        return
    since = max(first - timedelta(seconds=1), now - CATCH_UP_WITHIN)
    times = times_after(trigger.cron, trigger.time_zone, since)
    due = max(takewhile(lambda moment: moment <= now, times), default=None)
    next_at = next(times_after(trigger.cron, trigger.time_zone, now), None)
    Trigger.objects.filter(pk=trigger.pk).update(next_at=next_at)
    firing = _firing(trigger, Source.TICK, (due or first).isoformat(), "")
    if firing.pk:
        return
    firing.late_since = first if now - first > ON_TIME_WITHIN else None
    if due is None:
        _start(firing, trigger.acts_as_id, now, unless=Reason.MISSED)
    else:
        _start(firing, trigger.acts_as_id, due, unless=_overlap(trigger))


def signed_trigger(key: uuid.UUID, headers: Mapping[str, str], body: bytes) -> Trigger:
    """It takes no lock, so a stranger holds nobody up."""
    trigger = Trigger.objects.filter(key=key, kind=Trigger.Kind.WEBHOOK).first()
    if trigger is None:
        raise NotFound(_("There is no such webhook."))
    verified_id(trigger.secret, headers, body)
    return trigger


@transaction.atomic
def deliver(trigger_id: int, headers: Mapping[str, str], body: bytes) -> tuple[Firing, bool]:
    """Also says if this call started the run. A delivery that started none can be sent again."""
    trigger = lock_trigger(trigger_id)
    # Under the lock, or a delivery signed for one person could run as the next.
    delivery_id = verified_id(trigger.secret, headers, body)
    data = messages.as_one_line(body)
    firing = _firing(trigger, Source.DELIVERY, delivery_id, data)
    if _has_started(firing):
        return firing, False
    _require_room(trigger)
    paused = "" if trigger.enabled else Reason.PAUSED
    _start(firing, trigger.acts_as_id, timezone.now(), data=data, unless=paused)
    return firing, not firing.reason


@transaction.atomic
def run_now(
    trigger: Trigger, *, revision: int | None, key: str = "", body: bytes = b"", actor: Caller
) -> Firing:
    """One run as the actor, whomever the trigger acts as. A repeated key gives the same firing."""
    assert actor.id
    trigger = lock_as_editor(trigger, actor)
    require_unchanged(trigger, revision)
    if len(key) > 200 or not key.isprintable():
        raise Invalid(_("Use up to 200 printable characters."), field="Idempotency-Key")
    data = messages.as_one_line(body)
    firing = _firing(trigger, Source.BY_HAND, f"{actor.id}/{key or uuid.uuid4()}", data)
    if not _has_started(firing):
        _require_room(trigger)
        _start(firing, actor.id, timezone.now(), data=data, unless=_overlap(trigger))
    if firing.reason:
        raise NotStarted(firing.reason)
    return firing


def hindrance(trigger: Trigger) -> Firing.Reason | None:
    """What would keep it from starting a run now."""
    caller, stamp = present_caller(trigger.acts_as_id)
    return _hindrance(live_agent(stamp, trigger.agent.slug), caller)


def _hindrance(agent: LiveAgent | None, caller: Caller) -> Firing.Reason | None:
    if not caller.is_active:
        return Reason.DEACTIVATED
    if agent is None or agent.version is None:
        return Reason.UNPUBLISHED
    # An editor is always in the agent's audience.
    if not is_editor(caller, agent.owner_id, agent.owner_group):
        return Reason.NOT_AN_EDITOR
    return Reason.STOPPED if agent.stop_reason is not None else None


def _firing(trigger: Trigger, source: str, occasion: str, data: str) -> Firing:
    """The stored one of this occasion, or else a new one."""
    digest = hashlib.sha256(data.encode()).hexdigest()
    firing = trigger.firings.filter(source=source, occasion=occasion).first()
    if firing and firing.digest != digest:
        raise Conflict(_("This id was already used for different data."))
    return firing or Firing(trigger=trigger, source=source, occasion=occasion, digest=digest)


def _has_started(firing: Firing) -> bool:
    return bool(firing.pk and not firing.reason)


def _unfinished(trigger: Trigger) -> QuerySet[Firing]:
    return trigger.firings.filter(is_followed=True, run__status__in=Run.ACTIVE)


def _is_crowded(trigger: Trigger) -> bool:
    statuses = list(_unfinished(trigger).values_list("run__status", flat=True))
    return statuses.count(Run.Status.RUNNING) >= MAX_RUNNING or len(statuses) >= MAX_UNFINISHED


def _overlap(trigger: Trigger) -> str:
    if not trigger.is_schedule:
        return ""
    is_held_up = _is_crowded(trigger) if trigger.may_overlap else _unfinished(trigger).exists()
    return Reason.UNFINISHED if is_held_up else ""


def _require_room(trigger: Trigger) -> None:
    recent = trigger.firings.filter(at__gt=timezone.now() - timedelta(minutes=1))
    if recent.count() >= MAX_PER_MINUTE:
        raise TooMany(_("A trigger fires at most %d times a minute.") % MAX_PER_MINUTE)
    if _is_crowded(trigger):
        raise TooMany(_("Too many of this trigger's runs are unfinished. Try again later."))


def _start(
    firing: Firing, user_id: int, moment: datetime, *, data: str = "", unless: str = ""
) -> None:
    trigger = firing.trigger
    caller, stamp = present_caller(user_id)
    agent = live_agent(stamp, trigger.agent.slug)
    firing.user_id, firing.at = user_id, timezone.now()
    firing.reason = unless if unless == Reason.PAUSED else _hindrance(agent, caller) or unless
    if agent and not firing.reason:
        message = NewMessage(messages.message_of(trigger, moment, data))
        try:
            firing.run_id = start_run_of(agent, message, caller=caller, stamp=stamp).run_id
        except OverBudget as refusal:
            # A sender is told when to try again, and the sweep tries again by itself.
            if firing.source != Source.TICK or isinstance(refusal, RateLimited):
                raise
            firing.reason = Reason.OVER_BUDGET
    if agent and not firing.reason:
        firing.is_followed = True
        title = _title(firing, moment)
        Session.objects.filter(runs=firing.run_id).update(title=title, is_renamed=True)
    firing.save()
    if firing.source != Source.BY_HAND:
        notices.tell_of_firing(firing)
    if firing.reason:
        # Those that started a run stay: they keep a delivery from starting a second.
        idle = trigger.firings.filter(run=None, at__lt=firing.at - KEEP_IDLE_FIRINGS)
        idle.exclude(reason="").delete()
    else:
        _audit(firing, caller)


def _title(firing: Firing, moment: datetime) -> str:
    """Deliveries come several a minute, so their ids tell them apart."""
    parts = [firing.trigger.name, f"{messages.local_time(firing.trigger, moment):%Y-%m-%d %H:%M}"]
    if firing.source == Source.DELIVERY:
        room = MAX_TITLE_LENGTH - len(" · ".join([*parts, ""]))
        parts.insert(1, Truncator(firing.occasion).chars(room, truncate="…"))
    return " · ".join(parts)


def _audit(firing: Firing, caller: Caller) -> None:
    details = {
        "agent": firing.trigger.agent.slug,
        "source": firing.source,
        "occasion": firing.occasion,
        "revision": firing.trigger.revision,
        "acts_as": caller.username,
        "run": firing.run_id,
    }
    actor = caller.username if firing.source == Source.BY_HAND else audit.SYSTEM
    audit.record("trigger.fired", firing.trigger, actor=actor, details=details)
