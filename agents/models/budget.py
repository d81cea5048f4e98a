from decimal import Decimal

from django.conf import settings
from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from agents.models.agent import Agent
from config.core.versioned import VersionedModel, history

MAX_AMOUNT = 10**12


class Budget(VersionedModel):
    """One limit on the use of models. It is live: saving it is enough, and no version holds it."""

    class Scope(models.TextChoices):
        EVERYONE = "everyone", _("Each person, by default")
        MEMBERS = "members", _("Each member of a group")
        USER = "user", _("One person")
        GROUP = "group", _("A group, shared")
        AGENT = "agent", _("An agent, shared")
        SITE = "site", _("The whole site, shared")

    class Measure(models.TextChoices):
        DOLLARS = "dollars", _("dollars")
        TOKENS = "tokens", _("tokens")
        RUNS = "runs", _("runs")

    class Period(models.TextChoices):
        MONTH = "month", _("a month")
        DAY = "day", _("a day")
        MINUTE = "minute", _("a minute")

    name = models.CharField(
        _("name"), max_length=80, unique=True, help_text=_("People see it when they are refused.")
    )
    scope = models.CharField(
        _("applies to"),
        max_length=10,
        choices=Scope,
        help_text=_("A person's own budget replaces their groups', and those replace the default."),
    )
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.CASCADE,
        null=True,
        blank=True,
        related_name="budgets",
        verbose_name=_("person"),
    )
    group = models.ForeignKey(
        Group,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="budgets",
        verbose_name=_("group"),
    )
    agent = models.ForeignKey(
        Agent,
        models.CASCADE,
        null=True,
        blank=True,
        related_name="budgets",
        verbose_name=_("agent"),
        help_text=_("For people and groups: leave it empty to count their use of every agent."),
    )
    amount = models.DecimalField(
        _("limit"),
        max_digits=15,
        decimal_places=2,
        validators=[MinValueValidator(Decimal("0.01")), MaxValueValidator(MAX_AMOUNT)],
    )
    measure = models.CharField(
        _("counted in"), max_length=10, choices=Measure, default=Measure.DOLLARS
    )
    period = models.CharField(
        _("period"),
        max_length=10,
        choices=Period,
        default=Period.MONTH,
        help_text=_("Days and months begin at midnight in the site's time zone."),
    )
    editors_may_change = models.BooleanField(_("editors may change"), default=False, editable=False)
    """One of its agent's editors set it, and no integrator has changed it since."""

    history = history()

    class Meta:
        ordering = ["name"]
        verbose_name = _("budget")
        verbose_name_plural = _("budgets")

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        scope, faults = self.Scope, {}
        needs = {
            "user": self.scope == scope.USER,
            "group": self.scope in (scope.MEMBERS, scope.GROUP),
        }
        if self.scope in (scope.AGENT, scope.SITE):
            needs["agent"] = self.scope == scope.AGENT
        for name, is_needed in needs.items() if self.scope in scope.values else ():
            if is_needed != (getattr(self, f"{name}_id") is not None):
                faults[name] = (
                    _("This kind of budget needs one.")
                    if is_needed
                    else _("Leave it empty for this kind of budget.")
                )
        if self.measure != self.Measure.DOLLARS and self.amount and self.amount % 1:
            faults["amount"] = _("Tokens and runs are whole numbers.")
        if not self.name.isprintable():
            faults["name"] = _("A name is one line of text.")
        if faults:
            raise ValidationError(faults)


class Meter(models.Model):
    """What someone has used in one period. The first use in a later period starts it afresh.

    It belongs to no budget, so editing or replacing one forgets nothing.
    """

    key = models.CharField(primary_key=True, max_length=100)
    series = models.CharField(max_length=80, db_index=True)
    """The key without the person."""
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+")
    period_number = models.BigIntegerField()
    runs = models.BigIntegerField()
    tokens = models.BigIntegerField()
    nanodollars = models.BigIntegerField()
    """Whole numbers, because SQLite would add decimals as floats."""

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.key


class BudgetWarning(models.Model):
    """That a person has been told that a budget is nearly used up."""

    budget = models.ForeignKey(
        Budget, models.CASCADE, related_name="+", db_index=False, db_constraint=False
    )
    """With no constraint: a run must not fail because a budget was deleted while it answered."""
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    occasion = models.CharField(max_length=100)
    """The period and the limit of which they were last told."""

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["budget", "user"], name="one_last_warning")]

    def __str__(self) -> str:
        return self.occasion


class Overhead(models.Model):
    """What an agent spent in one day on one kind of work that is no step of a person's run."""

    class Purpose(models.TextChoices):
        EVALUATION = "evaluation", _("Evaluations and judges")
        COMPACTION = "compaction", _("Compaction")
        MEMORY = "memory", _("Memory extraction")
        TITLE = "title", _("Titles")
        IMPROVEMENT = "improvement", _("Practices and proposals")

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="+", db_index=False)
    day = models.DateField()
    purpose = models.CharField(max_length=20, choices=Purpose)
    tokens = models.BigIntegerField()
    nanodollars = models.BigIntegerField()
    unpriced_tokens = models.BigIntegerField()

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["agent", "day", "purpose"], name="one_overhead_a_day")
        ]

    def __str__(self) -> str:
        return f"{self.purpose} on {self.day}"
