from django.db import models

from config.core.jobs import Job
from sessions.models.run import Run


class BatchNotice(Job):
    """Tells people about the calls of one turn together, as they stand when it is due."""

    class Event(models.TextChoices):
        REQUESTED = "requested"
        REMINDER = "reminder"
        ESCALATED = "escalated"
        EXPIRED = "expired"
        UNKNOWN = "unknown"
        PAUSED = "paused"
        OUTCOME = "outcome"

    run = models.ForeignKey(Run, models.CASCADE, related_name="notices")
    turn = models.CharField(max_length=36)
    event = models.CharField(max_length=12, choices=Event)
    occasion = models.CharField(max_length=64, blank=True)
    """Tells apart two notices of one event, such as a request that is made again."""
    is_told = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["turn", "event", "occasion"], name="one_notice_per_batch"
            )
        ]

    def __str__(self) -> str:
        return f"{self.event} notice for turn {self.turn}"

    def perform(self) -> None:
        from sessions.approvals.notices import tell_people  # It imports the models.

        tell_people(self)
