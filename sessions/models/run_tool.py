from django.conf import settings
from django.db import models

from agents.models import Agent
from sessions.models.outcome import RunSummary


class RunTool(models.Model):
    """A tool that a run called. It repeats what runs are searched by, so a search needs no join."""

    run = models.ForeignKey(RunSummary, models.CASCADE, related_name="tools")
    tool = models.CharField(max_length=300)
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="+", db_index=False)
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", db_index=False
    )
    version = models.PositiveIntegerField()
    status = models.CharField(max_length=12)
    outcome = models.CharField(max_length=12)
    started_at = models.DateTimeField()

    class Meta:
        default_permissions = []
        indexes = [
            models.Index(fields=["tool", "started_at"], name="tool_runs"),
            models.Index(fields=["tool", "user", "started_at"], name="tool_runs_of_user"),
            models.Index(
                fields=["tool", "agent", "version", "started_at"], name="tool_runs_of_version"
            ),
            models.Index(fields=["tool", "status", "started_at"], name="tool_runs_by_status"),
            models.Index(fields=["tool", "outcome", "started_at"], name="tool_runs_by_outcome"),
        ]

    def __str__(self) -> str:
        return f"{self.tool} in run {self.run_id}"
