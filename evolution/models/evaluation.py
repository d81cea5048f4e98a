from django.conf import settings
from django.core.validators import MaxValueValidator
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.models import Agent, AgentVersion, LanguageModel
from agents.snapshot import Snapshot
from config.core.fields import ExactJSONField, OutsideTextField
from config.core.jobs import Job
from config.core.versioned import VersionedModel, history
from evolution.models.dataset import EvalCase
from evolution.models.findings import Finding


class EvalSettings(VersionedModel):
    """How an agent is evaluated. It is live, so that versions are measured alike."""

    agent = models.OneToOneField(Agent, models.CASCADE, related_name="eval_settings")
    small_judge = models.ForeignKey(
        LanguageModel,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        verbose_name=_("judge"),
        help_text=_("With none, only the exact checks count."),
    )
    large_judge = models.ForeignKey(
        LanguageModel,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        verbose_name=_("larger judge"),
        help_text=_("It takes over when the runs of the first disagree."),
    )
    weights = ExactJSONField(default=dict, blank=True)
    """Weights by the name of a skill. The empty name holds those for all other cases."""
    requires_no_regression = models.BooleanField(
        _("publishing needs an evaluation with no regression on core and hidden"), default=False
    )
    finding_percent = models.PositiveSmallIntegerField(
        _("% of the runs that went well that become findings"),
        default=2,
        validators=[MaxValueValidator(100)],
    )
    samples_per_week = models.PositiveSmallIntegerField(
        _("runs that become cases each week"),
        default=0,
        validators=[MaxValueValidator(500)],
        help_text=_("They are spread over skills, intents, outcomes and times. 0 samples none."),
    )
    hidden_percent = models.PositiveSmallIntegerField(
        _("% of them that go to the hidden tier"), default=30, validators=[MaxValueValidator(100)]
    )
    online_percent = models.PositiveSmallIntegerField(
        _("% of live runs that are judged"), default=5, validators=[MaxValueValidator(100)]
    )
    online_per_day = models.PositiveSmallIntegerField(
        _("live runs that are judged in a day, at most"),
        default=50,
        validators=[MaxValueValidator(1000)],
    )

    history = history()

    class Meta:
        verbose_name = _("evaluation settings")
        verbose_name_plural = _("evaluation settings")

    def __str__(self) -> str:
        return f"evaluation of {self.agent.slug}"

    @classmethod
    def of(cls, agent: Agent) -> "EvalSettings":
        return cls.objects.filter(agent=agent).first() or cls(agent=agent)


class CaseResult(models.Model):
    """What one snapshot made of one case. Evaluations share it while neither has changed."""

    case = models.ForeignKey(EvalCase, models.CASCADE, related_name="results")
    key = models.CharField(max_length=64)
    """A digest of all that the answer depends on."""
    skills = ExactJSONField(default=dict)
    """The digest of each skill that the run loaded, by name. It depends on these too."""
    answer = OutsideTextField(blank=True)
    calls = ExactJSONField(default=list)
    """Each with `tool`, `arguments`, `mode`, `state` and `result`."""
    error = OutsideTextField(blank=True)
    """Why the run failed, if it did."""
    checks = ExactJSONField(default=list)
    """Each with `check` in words, `passed` and `found`."""
    passed = models.BooleanField(null=True)
    """Null if the case has no checks and the run did not fail. An outage leaves no result."""
    verdict = ExactJSONField(null=True)
    """A Verdict, once a judge has given one."""
    failure_class = models.CharField(max_length=20, choices=Finding.FailureClass, blank=True)
    milliseconds = models.PositiveIntegerField(default=0)
    steps = models.PositiveIntegerField(default=0)
    tokens = models.BigIntegerField(default=0)
    cost = models.DecimalField(max_digits=24, decimal_places=12, null=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["case", "key"], name="results_by_key")]

    def __str__(self) -> str:
        return f"result {self.pk}"


class Evaluation(Job):
    """One snapshot of an agent, tried on its cases. It is DONE only if each has a result."""

    class Halt(models.TextChoices):
        CANCELLED = "cancelled", _("Cancelled")
        BUDGET_SPENT = "budget_spent", _("Budget spent")

    TIME_LIMIT_SECONDS = 30
    """Of silence: its worker renews the claim for as long as it works."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="evaluations")
    version = models.ForeignKey(AgentVersion, models.PROTECT, null=True, related_name="+")
    """Null for a draft or a proposal."""
    content = ExactJSONField()
    digest = models.CharField(max_length=64, db_index=True)
    tiers = ExactJSONField()
    is_judged = models.BooleanField(default=True)
    started_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+"
    )
    results = models.ManyToManyField(CaseResult, related_name="evaluations")
    case_ids = ExactJSONField(default=list)
    """The cases that its tiers held when it was started."""
    may_reuse = models.BooleanField(default=True)
    reused = models.PositiveIntegerField(default=0)
    estimate = models.DecimalField(max_digits=24, decimal_places=12, null=True)
    budget = models.DecimalField(max_digits=24, decimal_places=12, null=True)
    spent = models.DecimalField(max_digits=24, decimal_places=12, default=0)
    halt = models.CharField(max_length=12, choices=Halt, blank=True)
    """Why it is to start no more cases. Those under way are finished."""
    lease = models.CharField(max_length=32, blank=True)
    """A worker changes it only while this is still theirs."""

    class Meta:
        ordering = ["-pk"]
        verbose_name = _("evaluation")
        verbose_name_plural = _("evaluations")

    def __str__(self) -> str:
        return f"evaluation {self.pk}"

    @classmethod
    def claim_and_perform(cls, pk: object) -> None:
        from evolution.evaluation.working import claim_and_work

        claim_and_work(pk)

    def perform(self) -> None:
        from evolution.evaluation.working import work_through

        work_through(self)

    @property
    def snapshot(self) -> Snapshot:
        return Snapshot.model_validate(self.content)
