from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from config.core.jobs import Job
from sessions.models.run import Run, Session


class CompactTask(Job):
    """A conversation that is due to be summarised. One that failed waits until it is retried."""

    RETRY_WAITS_SECONDS = (10, 30, 120, 600)
    TIME_LIMIT_SECONDS = 600

    session = models.ForeignKey(Session, models.CASCADE, related_name="compactions")
    run = models.ForeignKey(Run, models.CASCADE, related_name="compactions")
    """The run that made it due. Its version's settings apply, and its trace gets the cost."""

    class Meta:
        db_table = "ac_agent_compact_task"
        default_permissions = ["view"]
        verbose_name = _("compaction")
        verbose_name_plural = _("compactions")
        constraints = [
            models.UniqueConstraint(
                fields=["session"], condition=~Q(state="done"), name="one_open_compaction"
            )
        ]

    def __str__(self) -> str:
        return f"compaction {self.pk}"

    def perform(self) -> None:
        from sessions.compaction.background import compact_for  # It imports the models.

        compact_for(self)
