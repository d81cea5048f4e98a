import uuid
from datetime import datetime
from itertools import islice

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import MaxLengthValidator
from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.models import Agent
from config.core.fields import SecretField
from config.core.installation import absolute_url
from config.core.versioned import VersionedModel, history
from sessions.models.run import Run
from sessions.triggers import schedules

MAX_MESSAGE_LENGTH = 10_000
TIMES_SHOWN = 5


class Trigger(VersionedModel):
    """Starts an agent on a schedule or on a signed delivery. It is live: no version holds it.

    Change it through `sessions.triggers.editing`, which decides whom it acts as.
    """

    class Kind(models.TextChoices):
        SCHEDULE = "schedule", _("Schedule")
        WEBHOOK = "webhook", _("Webhook")

    class Notify(models.TextChoices):
        LINK = "link", _("After every run, with a link")
        ANSWER = "answer", _("After every run, with the answer itself")
        TROUBLE = "trouble", _("Only if a run fails or waits for a person")

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="triggers", db_index=False)
    name = models.CharField(_("name"), max_length=60)
    kind = models.CharField(_("kind"), max_length=10, choices=Kind)
    message = models.TextField(
        _("message"),
        max_length=MAX_MESSAGE_LENGTH,
        validators=[MaxLengthValidator(MAX_MESSAGE_LENGTH)],
        help_text=_("What the agent is asked each time, as you would write it in the chat."),
    )
    cron = models.CharField(
        _("cron expression"),
        max_length=100,
        blank=True,
        validators=[schedules.validate_cron],
        help_text=_("Minute, hour, day of month, month, weekday. For example: 30 8 * * 1-5"),
    )
    time_zone = models.CharField(
        _("time zone"), max_length=64, blank=True, validators=[schedules.validate_time_zone]
    )
    may_overlap = models.BooleanField(
        _("start even while an earlier run is unfinished"),
        default=False,
        help_text=_("Otherwise that time is skipped, so that nothing is proposed twice."),
    )
    notify = models.CharField(_("e-mail"), max_length=10, choices=Notify, default=Notify.LINK)
    enabled = models.BooleanField(_("enabled"), default=True)

    acts_as = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.PROTECT,
        editable=False,
        related_name="+",
        verbose_name=_("acts as"),
    )
    key = models.UUIDField(default=uuid.uuid4, unique=True, editable=False)
    """Part of a webhook's address."""
    secret = SecretField(_("signing secret"), blank=True, editable=False)
    next_at = models.DateTimeField(null=True, blank=True, editable=False, db_index=True)
    """Null unless it is an enabled schedule."""

    kept_elsewhere = ("key", "next_at")
    history = history(without=("secret", *kept_elsewhere))

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["agent", "name"], name="trigger_names")]
        verbose_name = _("trigger")
        verbose_name_plural = _("triggers")

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        self.name, self.cron = " ".join(self.name.split()), " ".join(self.cron.split())
        faults = {}
        if Trigger.objects.filter(agent=self.agent_id, name=self.name).exclude(pk=self.pk).exists():
            faults["name"] = _("This agent already has a trigger of this name.")
        for field in ("cron", "time_zone", "may_overlap"):
            if self.kind == self.Kind.WEBHOOK and getattr(self, field):
                faults[field] = _("Only a schedule has this.")
        if faults:
            raise ValidationError(faults)

    @property
    def is_schedule(self) -> bool:
        return self.kind == self.Kind.SCHEDULE

    @property
    def url(self) -> str | None:
        return None if self.is_schedule else absolute_url(f"/api/v1/hooks/{self.key}")

    @property
    def schedule(self) -> str | None:
        return schedules.in_words(self.cron) if self.is_schedule else None

    def next_times(self) -> list[datetime]:
        if not (self.is_schedule and self.enabled):
            return []
        times = schedules.times_after(self.cron, self.time_zone, timezone.now())
        return list(islice(times, TIMES_SHOWN))


class Firing(models.Model):
    """One tick, delivery or “run now”, and the run that it started, or why it started none."""

    class Source(models.TextChoices):
        TICK = "tick", _("Schedule")
        DELIVERY = "delivery", _("Delivery")
        BY_HAND = "by_hand", _("Run now")

    class Reason(models.TextChoices):
        PAUSED = "paused", _("The trigger is paused.")
        UNFINISHED = "unfinished", _("An earlier run is still working or waiting for a person.")
        MISSED = "missed", _("The server was not running then, and it is too late to catch up.")
        DEACTIVATED = "deactivated", _("The account of the person it acts as is deactivated.")
        NOT_AN_EDITOR = "not_an_editor", _("The person it acts as may no longer edit this agent.")
        UNPUBLISHED = "unpublished", _("The agent has not been published.")
        STOPPED = "agent_stopped", _("The agent has been stopped.")
        OVER_BUDGET = "over_budget", _("A budget allows no further run.")

    trigger = models.ForeignKey(Trigger, models.CASCADE, related_name="firings", db_index=False)
    source = models.CharField(max_length=10, choices=Source)
    occasion = models.CharField(max_length=255)
    """The tick's time, the delivery's id, or the request's key."""
    digest = models.CharField(max_length=64, blank=True)
    """Of the data that came with it."""
    at = models.DateTimeField(default=timezone.now)
    late_since = models.DateTimeField(null=True)
    """The first time that was due, if the server was not running then."""
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    reason = models.CharField(max_length=20, choices=Reason, blank=True)
    """Empty once it has started its run."""
    run = models.OneToOneField(Run, models.SET_NULL, null=True, related_name="+")
    is_followed = models.BooleanField(default=False)
    """Its run's end has yet to be told."""
    told_of = models.DateTimeField(null=True)
    """The run's `stopped_at` when it was last told of."""

    class Meta:
        ordering = ["-at", "-pk"]
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["trigger", "source", "occasion"], name="fires_once")
        ]
        indexes = [
            models.Index(fields=["trigger", "at"], name="firings_by_time"),
            models.Index(
                fields=["trigger"], condition=Q(is_followed=True), name="followed_firings"
            ),
            models.Index(fields=["trigger", "at"], condition=Q(run=None), name="idle_firings"),
        ]

    def __str__(self) -> str:
        return f"firing {self.pk}"

    @property
    def status(self) -> str:
        return self.run.status if self.run else "not_started"

    @property
    def conversation_path(self) -> str:
        """It opens only for the person whose run it is."""
        return self.run.conversation_path if self.run else ""
