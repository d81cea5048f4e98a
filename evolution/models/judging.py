"""People's reviews, scores of live runs, and diagnosis. No row holds any of a conversation."""

from django.conf import settings
from django.db import models
from django.db.models import Q

from agents.models import Agent
from config.core.fields import ExactJSONField
from config.core.jobs import Job
from evolution.models.evaluation import CaseResult
from sessions.models import Run


class JudgingJob(Job):
    RETRY_WAITS_SECONDS = (600,)
    TIME_LIMIT_SECONDS = 700
    """Two judges, each with its spare runs."""

    class Meta:
        abstract = True


class BlindReview(JudgingJob):
    """A person's scores of one answer. Its job has each judge score the same answer."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="blind_reviews")
    reviewer = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    run = models.ForeignKey(Run, models.CASCADE, null=True, related_name="blind_reviews")
    result = models.ForeignKey(CaseResult, models.CASCADE, null=True, related_name="blind_reviews")
    skill = models.CharField(max_length=100, blank=True)
    relevance = models.PositiveSmallIntegerField()
    accuracy = models.PositiveSmallIntegerField()
    completeness = models.PositiveSmallIntegerField()
    overall = models.PositiveSmallIntegerField()
    performance = models.FloatField()
    """Measured."""
    judgements = ExactJSONField(default=dict)
    """Each judge's mean scores, by its basis."""

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["reviewer", "run"], name="one_review_of_a_run"),
            models.UniqueConstraint(fields=["reviewer", "result"], name="one_review_of_a_result"),
            models.CheckConstraint(
                condition=Q(run=None, result__isnull=False) | Q(result=None, run__isnull=False),
                name="review_is_of_one_answer",
            ),
        ]

    def __str__(self) -> str:
        return f"review {self.pk}"

    def perform(self) -> None:
        from evolution.judging.reviews import ask_the_judges  # It imports the models.

        ask_the_judges(self)


class LiveScore(JudgingJob):
    """One of the sample of live runs that is judged."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="live_scores", db_index=False)
    run = models.OneToOneField(Run, models.CASCADE, related_name="live_score")
    version = models.PositiveIntegerField()
    skill = models.CharField(max_length=100, blank=True)
    performance = models.FloatField(null=True)
    verdict = ExactJSONField(null=True)
    """A Verdict without its remark."""
    cost = models.DecimalField(max_digits=24, decimal_places=12, default=0)

    class Meta:
        default_permissions = ()
        indexes = [models.Index(fields=["agent", "created_at"], name="live_scores_of_agent")]

    def __str__(self) -> str:
        return f"live score {self.pk}"

    def perform(self) -> None:
        from evolution.diagnosis.online import score_live_run  # It imports the models.

        score_live_run(self)


class Diagnosis(Job):
    """Classes an agent's failures and watches its live scores. It is queued again and again."""

    RETRY_WAITS_SECONDS = ()
    TIME_LIMIT_SECONDS = 900

    agent = models.OneToOneField(Agent, models.CASCADE, related_name="diagnosis")
    asked_on = models.DateField(null=True)
    asked = models.PositiveIntegerField(default=0)
    """How many failures the judge was asked about on that day."""
    incidents = ExactJSONField(default=dict)
    """Those that go on, whether or not a person has closed the alert, each with its baseline."""

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"diagnosis of agent {self.agent_id}"

    def perform(self) -> None:
        from evolution.diagnosis.diagnosing import diagnose  # It imports the models.

        diagnose(self)
