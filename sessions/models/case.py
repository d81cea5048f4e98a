from django.db import models
from django.utils import timezone

from agents.models import Agent
from config.core.fields import OutsideTextField
from sessions.models.call import ToolCall


class RejectionCase(models.Model):
    """A rejection, remembered until a later call about the same subject is approved."""

    call = models.OneToOneField(ToolCall, models.CASCADE, primary_key=True, related_name="case")
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="cases")
    subject = models.CharField(max_length=64, db_index=True)
    """A digest of the tool and the key, without letter case and spacing."""
    key = OutsideTextField()
    reason = OutsideTextField()
    opened_at = models.DateTimeField(default=timezone.now, db_index=True)
    closed_by = models.ForeignKey(ToolCall, models.PROTECT, null=True, related_name="closed_cases")

    def __str__(self) -> str:
        return self.key
