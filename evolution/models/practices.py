from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.models import Agent
from config.core.fields import ExactJSONField, OutsideTextField
from config.core.jobs import Job


class TrailStudy(Job):
    """The latest study of an agent's approval trails. Pages read it, and never the calls."""

    RETRY_WAITS_SECONDS = (60, 600)
    TIME_LIMIT_SECONDS = 600

    agent = models.OneToOneField(Agent, models.CASCADE, related_name="trail_study")
    requested_at = models.DateTimeField(default=timezone.now)
    figures = ExactJSONField(null=True)
    counted_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"study of the trails of agent {self.agent_id}"

    def perform(self) -> None:
        from evolution.practices.studying import study_trails  # It imports this module.

        study_trails(self)


class Practice(models.Model):
    """What some trails have in common, and the tips that an editor made of it."""

    class Kind(models.TextChoices):
        FIRST_TIME = "first_time", _("Approved first time")
        ONE_ROUND = "one_round", _("Approved after one round of feedback")

    class State(models.TextChoices):
        PROPOSED = "proposed", _("Proposed")
        ACCEPTED = "accepted", _("Accepted")
        DISMISSED = "dismissed", _("Dismissed")

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="practices")
    kind = models.CharField(max_length=12, choices=Kind)
    state = models.CharField(max_length=12, choices=State, default=State.PROPOSED)
    tools = ExactJSONField()
    evidence = ExactJSONField()
    """For each trail, the ids of its calls, oldest first."""
    draft = ExactJSONField()
    """`finding`, `for_requesters` and `for_approvers`. A model wrote them from other people's
    calls, so they are only for those who may read conversations."""
    for_requesters = OutsideTextField(blank=True)
    for_approvers = OutsideTextField(blank=True)
    revision = models.PositiveIntegerField(default=1)
    decided_by = models.CharField(max_length=150, blank=True)
    decided_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"practice {self.pk}"
