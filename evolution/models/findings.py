from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.models import Agent
from sessions.models import Run, RunSummary


class Finding(models.Model):
    """A run that someone should look at. It holds none of the conversation."""

    class State(models.TextChoices):
        OPEN = "open", _("Open")
        DISMISSED = "dismissed", _("Dismissed")
        CASE = "case", _("Made a case")

    class FailureClass(models.TextChoices):
        ROUTING = "routing", _("Routing")
        MISSING_CAPABILITY = "missing_capability", _("Missing capability")
        TOOL_OR_DATA = "tool_or_data", _("Tool or data")
        KNOWLEDGE = "knowledge", _("Knowledge")
        PROMPT = "prompt", _("Prompt")
        UNREASONABLE_REQUEST = "unreasonable_request", _("Unreasonable request")

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="findings", db_index=False)
    run = models.OneToOneField(Run, models.CASCADE, related_name="finding")
    outcome = models.CharField(_("outcome"), max_length=12, choices=RunSummary.Outcome)
    """`success` if it is here as one of the sample."""
    state = models.CharField(_("state"), max_length=10, choices=State, default=State.OPEN)
    failure_class = models.CharField(_("cause"), max_length=20, choices=FailureClass, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-pk"]
        indexes = [models.Index(fields=["agent", "state"], name="findings_of_agent")]
        verbose_name = _("finding")
        verbose_name_plural = _("findings")

    def __str__(self) -> str:
        return f"finding {self.pk}"


class SampledTraffic(models.Model):
    """How far an agent's runs have been sampled for cases."""

    agent = models.OneToOneField(Agent, models.CASCADE, primary_key=True, related_name="+")
    until = models.DateTimeField()

    def __str__(self) -> str:
        return f"sampling of {self.pk}"
