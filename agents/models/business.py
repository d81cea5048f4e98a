"""Business objects: kinds, their values, and who may use which. All of it is live."""

import uuid
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.models.agent import Agent, is_editor
from agents.rules.fields import EACH, schema_fields
from config.accounts.caller import Caller
from config.core.fields import ExactJSONField
from config.core.jobs import Job
from config.core.versioned import VersionedModel, history
from mcp_servers.models import Tool

KIND_NAME = r"[a-z][a-z0-9_]{0,49}"
MAX_CODE_LENGTH = 100
MAX_LABEL_LENGTH = 200
MAX_CHOSEN = 5000
"""Codes in one scope or grant."""


class ObjectKind(VersionedModel):
    label = models.CharField(_("label"), max_length=100, help_text=_("Such as “Supplier”."))
    name = models.CharField(
        _("short name"),
        max_length=50,
        unique=True,
        validators=[
            RegexValidator(
                rf"^{KIND_NAME}\Z", _("Use small letters, digits and _, as in cost_centre.")
            )
        ],
        help_text=_("Such as “settlement_entity”. Instructions refer to it, so it is final."),
    )
    description = models.CharField(_("description"), max_length=300, blank=True)
    restricted = models.BooleanField(
        _("people need a grant to use its values"),
        default=True,
        help_text=_("Turn it off for plain vocabulary, such as invoice types."),
    )
    requestable = models.BooleanField(
        _("people may ask for values"),
        default=False,
        help_text=_("Everyone then sees its label and description. Its owners decide."),
    )
    lists_values = models.BooleanField(
        _("show its values to people who ask"),
        default=False,
        help_text=_("Otherwise they type the codes, and are not told whether these exist."),
    )
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="owned_object_kinds",
        verbose_name=_("owner"),
    )
    owner_group = models.ForeignKey(
        Group,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="owned_object_kinds",
        verbose_name=_("owning group"),
        help_text=_("Operators in this group can edit it too."),
    )
    values_stamp = models.UUIDField(default=uuid.uuid4, editable=False)
    """Changes with its values, so that no other edit makes a process read them all again."""

    kept_elsewhere = ("values_stamp",)
    history = history(without=kept_elsewhere)

    class Meta:
        ordering = ["label", "name"]
        verbose_name = _("kind of business object")
        verbose_name_plural = _("business objects")

    def __str__(self) -> str:
        return self.name

    @property
    def reference(self) -> str:
        return f"{{{{objects.{self.name}}}}}"

    def can_be_edited_by(self, caller: Caller) -> bool:
        owner_group = self.owner_group.name if self.owner_group else None
        return is_editor(caller, self.owner_id, owner_group)


class ObjectValue(models.Model):
    """Retired, never deleted: rules, grants and the record go on naming its code."""

    kind = models.ForeignKey(ObjectKind, models.CASCADE, related_name="entries")
    code = models.CharField(_("code"), max_length=MAX_CODE_LENGTH)
    label = models.CharField(_("label"), max_length=MAX_LABEL_LENGTH, blank=True)
    active = models.BooleanField(_("active"), default=True)

    class Meta:
        ordering = ["code"]
        constraints = [models.UniqueConstraint(fields=["kind", "code"], name="one_value_per_code")]
        verbose_name = _("value")
        verbose_name_plural = _("values")

    def __str__(self) -> str:
        return value_in_words(self.code, self.label)


def value_in_words(code: str, label: str) -> str:
    return f"{label} ({code})" if label and label != code else code


def declarable_paths(tool: Tool) -> list[str]:
    """The arguments that can hold a code, or a list of codes."""
    fields = schema_fields(tool.input_schema)

    def holds_codes(path: str) -> bool:
        types = fields[path].types
        if "array" in types and path + EACH in fields and holds_codes(path + EACH):
            return True
        return not types or bool(types & {"string", "integer", "number"})

    return list(filter(holds_codes, fields))


class Declaration(VersionedModel):
    """An argument of a tool takes the codes of a kind, whichever agent calls it."""

    kind = models.ForeignKey(
        ObjectKind, models.PROTECT, related_name="declarations", verbose_name=_("kind")
    )
    tool = models.ForeignKey(
        Tool, models.CASCADE, related_name="declarations", verbose_name=_("tool")
    )
    path = models.CharField(_("argument"), max_length=300)

    history = history()

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["tool", "path"],
                name="one_kind_per_argument",
                violation_error_message=_("This argument has a kind already."),
            )
        ]
        verbose_name = _("declared argument")
        verbose_name_plural = _("declared arguments")

    def __str__(self) -> str:
        return f"{self.tool} {self.path}: {self.kind}"

    def clean(self) -> None:
        if self.tool_id and self.path and self.path not in (paths := declarable_paths(self.tool)):
            message = _("%(tool)s has no argument “%(path)s” that can hold a code. Try: %(known)s.")
            parts = {"tool": self.tool, "path": self.path, "known": ", ".join(paths[:20]) or "-"}
            raise ValidationError({"path": message % parts})


class Choice(VersionedModel):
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


class AgentScope(Choice):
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


class ObjectGrant(Choice):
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


class ValueSource(VersionedModel):
    """The read tool from which a kind's values are synced."""

    kind = models.OneToOneField(ObjectKind, models.CASCADE, related_name="source")
    tool = models.ForeignKey(
        Tool, models.PROTECT, related_name="value_sources", verbose_name=_("read tool")
    )
    arguments = ExactJSONField(_("arguments"), default=dict, blank=True)
    rows_path = models.CharField(
        _("list in the answer"),
        max_length=200,
        blank=True,
        help_text=_("Such as data.suppliers. Needed only if the answer holds several lists."),
    )
    code_field = models.CharField(_("field of the code"), max_length=200, default="code")
    label_field = models.CharField(_("field of the label"), max_length=200, blank=True)
    active_field = models.CharField(
        _("field that says whether it is active"), max_length=200, blank=True
    )
    every_minutes = models.PositiveIntegerField(
        _("minutes between syncs"),
        null=True,
        blank=True,
        validators=[MinValueValidator(5), MaxValueValidator(60 * 24 * 31)],
        help_text=_("1440 is daily. Empty: only when someone asks."),
    )
    runs_as = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.PROTECT,
        editable=False,
        related_name="+",
        verbose_name=_("runs as"),
    )
    """Whoever saved it last, so that nobody can read in another's name."""

    history = history()

    class Meta:
        verbose_name = _("source of values")
        verbose_name_plural = _("sources of values")

    def __str__(self) -> str:
        return f"{self.kind} ← {self.tool}"


class ValueSync(Job):
    """One row for each source. When it ends, it is due again at the source's next time."""

    RETRY_WAITS_SECONDS = ()
    TIME_LIMIT_SECONDS = 900

    source = models.OneToOneField(ValueSource, models.CASCADE, related_name="sync")
    synced_at = models.DateTimeField(_("last synced"), null=True)
    summary = models.CharField(max_length=200, blank=True)

    def __str__(self) -> str:
        return str(self.source)

    def perform(self) -> None:
        from agents.business.syncing import sync_values  # It imports these models.

        sync_values(self.source)

    def _attempt(self) -> dict[str, object]:
        ended = super()._attempt()
        scheduled = ValueSource.objects.filter(pk=self.source_id)
        if minutes := scheduled.values_list("every_minutes", flat=True).first():
            ended["due_at"] = timezone.now() + timedelta(minutes=minutes)
        return ended
