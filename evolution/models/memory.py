from django.db import models

from config.core.jobs import Job
from sessions.models import Session


class MemoryExtraction(Job):
    """Reads what a session's user has said since the last time. It is queued again and again."""

    session = models.OneToOneField(
        Session, models.CASCADE, primary_key=True, related_name="memory_extraction"
    )
    queued_for = models.DateTimeField()
    """When the last run had ended, of those that it was queued for."""
    last_block = models.BigIntegerField(default=0)
    last_signature = models.BigIntegerField(default=0)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"memory extraction for session {self.pk}"

    def perform(self) -> None:
        from evolution.memory.extracting import extract  # It imports the models.

        extract(self)
