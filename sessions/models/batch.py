from django.db import models

from config.core.fields import ExactJSONField, OutsideTextField
from sessions.models.call import ToolCall


class Batch(models.Model):
    """One tool, called for each row of a query. Each row is a ToolCall of its own."""

    call = models.OneToOneField(
        ToolCall, models.CASCADE, primary_key=True, related_name="started_batch"
    )
    """The model's call that asked for it. Its arguments hold the query and the mapping, and it is
    under way until every row has ended."""
    tool = models.CharField(max_length=300)
    notes = ExactJSONField(default=list)
    """Caveats about the query and its tables."""
    pause_reason = OutsideTextField(blank=True)
    """While it is set, no row is sent."""
    misses_in_a_row = models.PositiveSmallIntegerField(default=0)

    def __str__(self) -> str:
        return f"batch of {self.tool}"
