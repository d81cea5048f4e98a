from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.models import Agent
from config.core.fields import OutsideTextField
from gray_release.models import Release
from sessions.models.run import Run


class Feedback(models.Model):
    """What a run's user said of it. A rating is of the conversation up to this run."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="feedback")
    liked = models.BooleanField(null=True)
    reason = OutsideTextField(blank=True)
    rating = models.PositiveSmallIntegerField(null=True)
    given_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"feedback on {self.pk}"


class RunSummary(models.Model):
    """A user's run with its sub-agents', in figures. It is written off the run's path."""

    class Outcome(models.TextChoices):
        OPEN = "open", _("Not ended")
        SUCCESS = "success", _("Went well")
        DISLIKED = "disliked", _("Disliked")
        FAILED = "failed", _("Failed")
        CANCELLED = "cancelled", _("Stopped")
        RETRIED = "retried", _("Asked again")
        REJECTED = "rejected", _("Rejected")
        TOOL_FAILED = "tool_failed", _("A tool failed")
        UNFINISHED = "unfinished", _("Plan unfinished")

    ENDED = ~Q(outcome=Outcome.OPEN)
    POOR = ~Q(outcome__in=[Outcome.OPEN, Outcome.SUCCESS])

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="summary")
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="+", db_index=False)
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", db_index=False
    )
    version = models.PositiveIntegerField(_("version"))
    release = models.ForeignKey(
        Release, models.PROTECT, null=True, related_name="+", db_index=False
    )
    is_candidate = models.BooleanField(default=False)
    percent = models.PositiveSmallIntegerField(null=True)
    status = models.CharField(_("state"), max_length=12, choices=Run.Status)
    outcome = models.CharField(_("outcome"), max_length=12, choices=Outcome)
    failed_model = models.CharField(max_length=50, blank=True)
    started_at = models.DateTimeField(_("started"))
    ended_at = models.DateTimeField(null=True)
    milliseconds = models.PositiveIntegerField(default=0)
    """From start to end, less the waits for people."""
    input_tokens = models.BigIntegerField(default=0)
    output_tokens = models.BigIntegerField(default=0)
    cost = models.DecimalField(max_digits=24, decimal_places=12, null=True)
    """Null when no price is known."""
    has_unknown_cost = models.BooleanField(default=False)
    """One of its models has no price, or reported no tokens."""
    tool_calls = models.PositiveIntegerField(default=0)
    tool_failures = models.PositiveIntegerField(default=0)
    approvals = models.PositiveIntegerField(default=0)
    rejections = models.PositiveIntegerField(default=0)
    liked = models.BooleanField(null=True)
    rating = models.PositiveSmallIntegerField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["started_at"], name="summaries_by_time"),
            models.Index(fields=["ended_at"], name="summaries_by_end"),
            models.Index(fields=["agent", "started_at"], name="summaries_of_agent"),
            models.Index(fields=["user", "started_at"], name="summaries_of_user"),
            models.Index(fields=["agent", "version", "started_at"], name="summaries_of_version"),
            models.Index(fields=["status", "started_at"], name="summaries_by_status"),
            models.Index(fields=["outcome", "started_at"], name="summaries_by_outcome"),
            models.Index(
                fields=["release", "is_candidate", "ended_at"],
                condition=Q(release__isnull=False),
                name="summaries_of_release",
            ),
        ]
        default_permissions = ["view"]
        verbose_name = _("run")
        verbose_name_plural = _("runs")

    def __str__(self) -> str:
        kind = _("run")
        return f"{kind} {self.pk}"
