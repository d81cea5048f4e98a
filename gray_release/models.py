import uuid

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.candidates import GrayPlan
from agents.models import Agent, AgentVersion
from config.core.fields import ExactJSONField


class Release(models.Model):
    """A candidate beside the stable version. Change it through gray_release.releases."""

    class Status(models.TextChoices):
        RUNNING = "running", _("Running")
        PROMOTED = "promoted", _("Promoted")
        ROLLED_BACK = "rolled_back", _("Rolled back")

    agent = models.ForeignKey(Agent, models.PROTECT, related_name="releases")
    candidate = models.OneToOneField(AgentVersion, models.PROTECT, related_name="release")
    stable = models.ForeignKey(AgentVersion, models.PROTECT, related_name="+")
    salt = models.UUIDField(default=uuid.uuid4)
    """Each release draws its users afresh."""
    settings = ExactJSONField()
    """A GrayPlan, as it stands now."""
    status = models.CharField(_("state"), max_length=12, choices=Status, default=Status.RUNNING)
    is_paused = models.BooleanField(default=False)
    """It takes no step. It can still be rolled back automatically."""
    started_at = models.DateTimeField(_("started"), default=timezone.now)
    step_started_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(_("ended"), null=True)
    ended_by = models.CharField(max_length=200, blank=True)
    evidence = ExactJSONField(default=list)
    """Sentences on why it ended."""

    class Meta:
        db_table = "ac_agent_gray_config"
        ordering = ["-pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["agent"], condition=Q(status="running"), name="one_running_release"
            )
        ]
        default_permissions = ["view"]
        verbose_name = _("release")
        verbose_name_plural = _("releases")

    def __str__(self) -> str:
        return f"release of {self.candidate}"

    @property
    def plan(self) -> GrayPlan:
        return GrayPlan.model_validate(self.settings)
