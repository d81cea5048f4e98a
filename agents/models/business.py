"""Business objects: kinds, their values, and the arguments that take them. All of it is live."""

import uuid

from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from agents.models.owned import OwnedModel, owner_field, owner_group_field
from agents.rules.fields import EACH
from agents.rules.schemas import schema_fields
from config.core.text import some_of
from config.core.versioned import VersionedModel, history
from mcp_servers.models import Tool

KIND_NAME = r"[a-z][a-z0-9_]{0,49}"
MAX_CODE_LENGTH = 100
MAX_LABEL_LENGTH = 200


class ObjectKind(OwnedModel):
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
    owner = owner_field("owned_object_kinds")
    owner_group = owner_group_field("owned_object_kinds")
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
            parts = {"tool": self.tool, "path": self.path, "known": some_of(paths)}
            raise ValidationError({"path": message % parts})
