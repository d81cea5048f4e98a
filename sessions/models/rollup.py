"""Sums of run summaries, which dashboards and metrics read in place of the runs."""

import math

from django.conf import settings
from django.db import models
from django.utils import timezone

from agents.models import Agent

LATENCY_BUCKETS = {
    "upto_250ms": 0.25,
    "upto_500ms": 0.5,
    "upto_1s": 1,
    "upto_2s": 2,
    "upto_3s": 3,
    "upto_5s": 5,
    "upto_8s": 8,
    "upto_12s": 12,
    "upto_20s": 20,
    "upto_30s": 30,
    "upto_1min": 60,
    "upto_2min": 120,
    "upto_5min": 300,
    "upto_15min": 900,
    "longer": math.inf,
}
"""Each column and its upper bound in seconds. An ended run is in the first that fits."""


def _count() -> "models.IntegerField[int, int]":
    return models.IntegerField(default=0)


def _large_count() -> "models.BigIntegerField[int, int]":
    return models.BigIntegerField(default=0)


class Figures(models.Model):
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="+", db_index=False)
    version = models.PositiveIntegerField()

    completed = _count()
    failed = _count()
    cancelled = _count()
    milliseconds = _large_count()
    input_tokens = _large_count()
    output_tokens = _large_count()
    cost = models.DecimalField(max_digits=24, decimal_places=12, default=0)
    tool_calls = _large_count()
    tool_failures = _large_count()
    approvals = _count()
    rejections = _count()

    upto_250ms = _count()
    upto_500ms = _count()
    upto_1s = _count()
    upto_2s = _count()
    upto_3s = _count()
    upto_5s = _count()
    upto_8s = _count()
    upto_12s = _count()
    upto_20s = _count()
    upto_30s = _count()
    upto_1min = _count()
    upto_2min = _count()
    upto_5min = _count()
    upto_15min = _count()
    longer = _count()

    class Meta:
        abstract = True


class HourlyFigures(Figures):
    """The runs that began in one hour, as they stand now."""

    hour = models.DateTimeField()
    runs = _count()
    unpriced = _count()
    """Runs that used tokens at no known price."""
    likes = _count()
    dislikes = _count()
    ratings = _count()
    stars = _count()

    outcome_open = _count()
    outcome_success = _count()
    outcome_disliked = _count()
    outcome_failed = _count()
    outcome_cancelled = _count()
    outcome_retried = _count()
    outcome_rejected = _count()
    outcome_tool_failed = _count()
    outcome_unfinished = _count()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["agent", "hour", "version"], name="one_row_per_hour")
        ]
        indexes = [models.Index(fields=["hour"], name="figures_by_hour")]
        default_permissions = ()

    def __str__(self) -> str:
        return f"v{self.version} at {self.hour}"


class TotalFigures(Figures):
    """All that a version has ever done. Nothing is taken back, so no figure goes down."""

    changed_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["agent", "version"], name="one_total_per_version")
        ]
        default_permissions = ()

    def __str__(self) -> str:
        return f"v{self.version} in all"


class LastUse(models.Model):
    """People cannot be summed over hours. Every period ends now, so their last hour is enough."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="+", db_index=False)
    version = models.PositiveIntegerField()
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", db_index=False
    )
    hour = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["agent", "version", "user"], name="one_last_use")
        ]
        default_permissions = ()

    def __str__(self) -> str:
        return f"v{self.version} at {self.hour}"
