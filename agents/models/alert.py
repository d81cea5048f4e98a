from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.models.agent import Agent
from config.core.fields import ExactJSONField, OutsideTextField


class Alert(models.Model):
    """One incident. It is open until its cause has gone, or a person closes it."""

    class Kind(models.TextChoices):
        ERRORS = "errors", _("Failing runs")
        TOOL_FAILURES = "tool_failures", _("Failing tools")
        CIRCUIT = "circuit", _("Open circuit")
        STUCK_JOBS = "stuck_jobs", _("Stuck work")
        FAILED_JOBS = "failed_jobs", _("Failed work")
        ROLLBACK = "rollback", _("Rollback")
        RELEASE = "release", _("Release")
        TRIGGER = "trigger", _("Trigger")
        BUDGET = "budget", _("Budget")

    incident = models.CharField(max_length=200, db_index=True)
    kind = models.CharField(_("kind"), max_length=40, choices=Kind)
    agent = models.ForeignKey(
        Agent, models.CASCADE, null=True, related_name="alerts", verbose_name=_("agent")
    )
    title = OutsideTextField(_("alert"))
    evidence = ExactJSONField(default=list)
    """Sentences, which hold figures and nothing from any conversation."""
    path = models.CharField(max_length=200, blank=True)
    """Where in the console it is dealt with."""
    raised_at = models.DateTimeField(_("raised"), default=timezone.now)
    seen_at = models.DateTimeField(default=timezone.now)
    """When its cause was last seen, which may be after a person closed it."""
    closed_at = models.DateTimeField(_("closed"), null=True)
    closed_by = models.CharField(max_length=200, blank=True)
    """Empty if it closed by itself."""
    note = OutsideTextField(blank=True)

    class Meta:
        ordering = ["-pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["incident"], condition=Q(closed_at=None), name="one_open_alert_per_incident"
            )
        ]
        default_permissions = ["view"]
        verbose_name = _("alert")
        verbose_name_plural = _("alerts")

    def __str__(self) -> str:
        return self.title
