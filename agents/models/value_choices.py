"""Who may use which of a kind's values: an agent's scope, and people's grants. Both are live."""

from typing import Any

from django.conf import settings
from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from agents.models.agent import Agent
from agents.models.business import MAX_CODE_LENGTH, ObjectKind, ObjectValue
from config.core.fields import ExactJSONField
from config.core.versioned import VersionedModel, history

MAX_CHOSEN = 5000
"""Codes in one scope or grant."""


class ValueChoice(VersionedModel):
    """Some of a kind's values."""

    kind: Any
    kind_id: Any
    codes = ExactJSONField(_("values"), default=list, blank=True)

    class Meta:
        abstract = True

    def clean(self) -> None:
        if not isinstance(self.codes, list) or not all(
            isinstance(code, str) and code.isprintable() for code in self.codes
        ):
            raise ValidationError({"codes": _("Give a list of codes, each as text.")})
        if len(self.codes) > MAX_CHOSEN:
            raise ValidationError({"codes": _("Choose up to %d values.") % MAX_CHOSEN})
        self.codes = sorted(set(self.codes))
        known = ObjectValue.objects.filter(kind=self.kind_id, code__in=self.codes)
        if unknown := sorted({*self.codes} - {*known.values_list("code", flat=True)}):
            shown = ", ".join(code[:MAX_CODE_LENGTH] for code in unknown[:10])
            raise ValidationError({"codes": _("These are not codes of this kind: %s.") % shown})


class AgentScope(ValueChoice):
    """Without one, an agent may use whatever its user may."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="scopes")
    kind = models.ForeignKey(
        ObjectKind, models.PROTECT, related_name="scopes", verbose_name=_("kind")
    )

    history = history()

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["agent", "kind"], name="one_scope_per_kind")]
        verbose_name = _("scope")
        verbose_name_plural = _("scopes")

    def __str__(self) -> str:
        return f"{self.agent.slug}: {self.kind}"

    def clean(self) -> None:
        super().clean()
        if not self.codes:
            raise ValidationError({"codes": _("Choose at least one value.")})


class ObjectGrant(ValueChoice):
    kind = models.ForeignKey(
        ObjectKind, models.CASCADE, related_name="grants", verbose_name=_("kind")
    )
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.CASCADE,
        null=True,
        blank=True,
        related_name="object_grants",
        verbose_name=_("person"),
    )
    group = models.ForeignKey(
        Group,
        models.CASCADE,
        null=True,
        blank=True,
        related_name="object_grants",
        verbose_name=_("group"),
    )
    all_values = models.BooleanField(_("all values, future ones too"), default=False)

    history = history()

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.CheckConstraint(
                condition=Q(user=None, group__isnull=False) | Q(user__isnull=False, group=None),
                name="grant_has_one_holder",
                violation_error_message=_("Name either a person or a group."),
            )
        ]
        verbose_name = _("grant")
        verbose_name_plural = _("grants")

    def __str__(self) -> str:
        return f"{self.kind}: {self.user or self.group}"

    def clean(self) -> None:
        super().clean()
        if self.all_values == bool(self.codes):
            raise ValidationError({"codes": _("Either choose some values, or grant them all.")})
