from django.conf import settings
from django.db import models
from django.utils.translation import gettext_lazy as _

from agents.models import Agent, AgentVersion
from config.core.fields import ExactJSONField, OutsideTextField
from config.core.jobs import Job


class Proposal(Job):
    """A search for a better text than the live version's, and what came of it."""

    class Standing(models.TextChoices):
        SEARCHING = "searching", _("Searching")
        CHECKING = "checking", _("Checking on the hidden tier")
        READY = "ready", _("Ready to accept")
        REFUSED = "refused", _("Refused")
        NOTHING = "nothing_found", _("Nothing found")
        ACCEPTED = "accepted", _("Accepted")
        CANCELLED = "cancelled", _("Cancelled")

    UNDER_WAY = (Standing.SEARCHING, Standing.CHECKING)
    TIME_LIMIT_SECONDS = 3600
    RETRY_WAITS_SECONDS = (30, 120, 600)

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="proposals")
    version = models.ForeignKey(AgentVersion, models.CASCADE, related_name="+")
    """The one that was live when it began."""
    started_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    skill = models.CharField(max_length=100, blank=True)
    """Empty for the agent's instructions."""
    writer = models.CharField(max_length=200)
    """The name of the model that rewrites the text."""
    max_evaluations = models.PositiveIntegerField()
    evaluations = models.PositiveIntegerField(default=0)
    """Cases that the search has run. Reused results and the hidden check do not count."""
    budget = models.DecimalField(max_digits=24, decimal_places=12, null=True)
    spent = models.DecimalField(max_digits=24, decimal_places=12, default=0)
    standing = models.CharField(max_length=16, choices=Standing, default=Standing.SEARCHING)
    reason = models.TextField(blank=True)
    text = OutsideTextField(blank=True)
    conversations = ExactJSONField(default=dict)
    """The user's id, by the id of each conversation whose case the search could draw on."""
    result_ids = ExactJSONField(default=list)
    """For each case that it was tuned on, the live version's result and its own."""
    totals = ExactJSONField(default=list)
    """PairedTotals, as they were when it was checked."""
    decided_by = models.CharField(max_length=150, blank=True)

    class Meta:
        ordering = ["-pk"]
        verbose_name = _("proposal")
        verbose_name_plural = _("proposals")

    def __str__(self) -> str:
        return f"proposal {self.pk}"

    @property
    def is_under_way(self) -> bool:
        return self.standing in self.UNDER_WAY and self.state != self.State.FAILED

    def perform(self) -> None:
        from evolution.improving.working import work_out

        work_out(self)


class ImprovementSchedule(models.Model):
    agent = models.OneToOneField(Agent, models.CASCADE, related_name="improvement_schedule")
    set_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    """Each search has the rights that this person has then."""
    every_days = models.PositiveSmallIntegerField()
    request = ExactJSONField()
    """An Improvement."""
    next_at = models.DateTimeField(db_index=True)
    skipped_because = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"improvement of {self.agent.slug}"
