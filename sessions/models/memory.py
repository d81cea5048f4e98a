from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.models import Agent
from config.core.fields import OutsideTextField
from sessions.models.run import MAX_KEY_LENGTH, Session


class MemoryProfile(models.Model):
    """One person's memory with one agent. Whoever changes its entries locks this row first."""

    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", db_index=False
    )
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="+")
    enabled = models.BooleanField(default=True)
    closed_until = models.DateTimeField(null=True)
    """Nothing said before this is remembered any more, so what was deleted cannot come back."""
    revision = models.PositiveIntegerField(default=0)
    """Grows with every change, so that a job can tell that what it read is out of date."""

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["user", "agent"], name="one_memory_each")]

    def __str__(self) -> str:
        return f"memory {self.pk}"


class UserMemory(models.Model):
    """One thing that an agent remembers of a person. Only that person can see it."""

    class Origin(models.TextChoices):
        COLLECTED = "collected", _("Picked up")
        TOLD = "told", _("You asked for this")
        CORRECTED = "corrected", _("Corrected by you")

    profile = models.ForeignKey(MemoryProfile, models.CASCADE, related_name="entries")
    field = models.CharField(max_length=50)
    text = OutsideTextField()
    origin = models.CharField(max_length=10, choices=Origin)
    session = models.ForeignKey(Session, models.CASCADE, null=True, related_name="+")
    message_id = models.CharField(max_length=MAX_KEY_LENGTH, blank=True)
    """Of the message that it came from, or that led to the decision that it came from."""
    derived_from = models.ManyToManyField(Session, related_name="memories")
    """Its own session, and those of the entries that were merged into it."""
    said_at = models.DateTimeField(default=timezone.now)

    class Meta:
        db_table = "ac_user_memory"
        default_permissions = ()
        ordering = ["-said_at", "-pk"]

    def __str__(self) -> str:
        return f"memory entry {self.pk}"  # Never its text: this goes into the audit log.
