from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from agents.rules.caps import CapSpec
from agents.rules.rule import Rule
from agents.rules.sign_off import DEFAULT_EXPIRY_MINUTES, MAX_EXPIRY_MINUTES, Mode, SignOff
from config.core.fields import ExactJSONField
from config.core.versioned import VersionedModel, history
from mcp_servers.models import Tool


class SignOffFields(VersionedModel):
    """The columns behind a SignOff."""

    mode = models.CharField(_("approval"), max_length=10, choices=Mode, default=Mode.BEFORE)
    approvers = models.ForeignKey(
        Group,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        verbose_name=_("approver group"),
        help_text=_("With no group, the person who asked confirms."),
    )
    quorum = models.PositiveSmallIntegerField(
        _("signatures needed"), default=1, validators=[MinValueValidator(1), MaxValueValidator(20)]
    )
    expires_in_minutes = models.PositiveIntegerField(
        _("expires after (minutes)"),
        default=DEFAULT_EXPIRY_MINUTES,
        validators=[MinValueValidator(1), MaxValueValidator(MAX_EXPIRY_MINUTES)],
    )
    escalate_to = models.ForeignKey(
        Group,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        verbose_name=_("escalate to"),
        help_text=_("A second group that may sign instead, once the request has waited."),
    )
    escalate_after_minutes = models.PositiveIntegerField(
        _("escalate after (minutes)"),
        null=True,
        blank=True,
        validators=[MinValueValidator(1)],
        help_text=_("Half of the time to expiry, if left empty."),
    )

    class Meta:
        abstract = True

    def clean(self) -> None:
        if None in (self.quorum, self.expires_in_minutes):
            return
        if not self.mode and self.approvers:
            raise ValidationError({"mode": _("Choose when this group approves.")})
        stated = SignOff.model_construct(**{**self.sign_off_values(), "mode": self.mode or "none"})
        if problem := stated.contradiction():
            raise ValidationError(dict([problem]))

    def sign_off_values(self) -> dict:
        return {
            "mode": self.mode,
            "approvers": self.approvers.name if self.approvers else None,
            "quorum": self.quorum,
            "expires_in_minutes": self.expires_in_minutes,
            "escalate_to": self.escalate_to.name if self.escalate_to else None,
            "escalate_after_minutes": self.escalate_after_minutes,
        }


class RuleFields(SignOffFields):
    tool = models.ForeignKey(Tool, models.PROTECT, related_name="+", verbose_name=_("tool"))
    conditions = ExactJSONField(_("when"), default=list, blank=True)
    """A list of Condition, all of which must hold."""
    reason = models.CharField(
        _("reason"),
        max_length=300,
        blank=True,
        help_text=_("Shown to approvers. For a denial, the agent passes it on."),
    )

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.as_rule().sentence()

    def as_rule(self) -> Rule:
        return Rule(
            tool=self.tool.key, when=self.conditions, reason=self.reason, **self.sign_off_values()
        )


class ApprovalRule(RuleFields):
    """One of an agent's rules. It takes effect when the draft is published."""

    agent = models.ForeignKey("agents.Agent", models.CASCADE, related_name="approval_rules")

    history = history()

    class Meta:
        db_table = "ac_agent_hitl_rule"
        ordering = ["pk"]
        verbose_name = _("approval rule")
        verbose_name_plural = _("approval rules")


class CatalogueRule(RuleFields):
    """A floor under every agent that uses the tool. It takes effect when it is saved."""

    history = history()

    class Meta:
        ordering = ["pk"]
        verbose_name = _("catalogue rule")
        verbose_name_plural = _("catalogue rules")


class Cap(VersionedModel):
    agent = models.ForeignKey("agents.Agent", models.CASCADE, related_name="caps")
    tool = models.ForeignKey(Tool, models.PROTECT, related_name="+", verbose_name=_("tool"))
    field = models.CharField(
        _("add up"), max_length=200, blank=True, help_text=_("Leave empty to count calls.")
    )
    per_day = models.DecimalField(
        _("at most per day"), max_digits=15, decimal_places=2, validators=[MinValueValidator(0)]
    )

    history = history()

    class Meta:
        ordering = ["pk"]
        verbose_name = _("daily cap")
        verbose_name_plural = _("daily caps")

    def __str__(self) -> str:
        return self.as_spec().sentence()

    def as_spec(self) -> CapSpec:
        return CapSpec(tool=self.tool.key, field=self.field, per_day=self.per_day)
