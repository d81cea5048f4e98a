from django.db import models
from django.utils.translation import gettext_lazy as _

from agents.models import Agent
from config.core.versioned import VersionedModel, history

MAX_DAYS = 36_500


class Retention(VersionedModel):
    """How long an agent's idle conversations are kept. It is live: no version holds it."""

    agent = models.OneToOneField(Agent, models.CASCADE, related_name="retention")
    days = models.PositiveIntegerField(_("days to keep idle conversations"), null=True, blank=True)
    """Null keeps them for good."""

    history = history()

    class Meta:
        default_permissions = ()
        verbose_name = _("retention")

    def __str__(self) -> str:
        return f"retention of {self.agent.slug}"
