from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import validate_slug
from django.db import models
from django.utils.translation import gettext_lazy as _

from config.accounts.caller import Caller
from config.accounts.roles import INTEGRATORS, OPERATORS
from config.core.fields import ExactJSONField, SecretField
from config.core.jobs import Job
from config.core.models import Blob
from config.core.text import lines_of
from config.core.validators import validate_header_value, validate_http_address
from config.core.versioned import VersionedModel, history
from skills.limits import FETCH_SECONDS, MAX_NAME_LENGTH, MAX_PATH_LENGTH
from skills.sources import SourceKind, source_kinds

_SCRIPT_SUFFIXES = {".bash", ".bat", ".cjs", ".cmd", ".js", ".mjs", ".pl", ".ps1", ".py", ".rb"}
_SCRIPT_SUFFIXES |= {".exe", ".r", ".sh", ".ts", ".vbs", ".zsh"}


class SkillSource(VersionedModel):
    """Where skills come from. The platform's own sources have a colon in their name."""

    name = models.CharField(_("name"), max_length=200, unique=True, validators=[validate_slug])
    kind = models.CharField(_("kind"), max_length=40, default="git")
    url = models.CharField(
        _("address"),
        max_length=500,
        blank=True,
        validators=[validate_http_address],
        help_text=_("The repository, the S3 endpoint, or a marketplace's repository or index."),
    )
    ref = models.CharField(
        _("branch, tag or commit"), max_length=200, blank=True, help_text=_("Empty: the default.")
    )
    bucket = models.CharField(_("bucket"), max_length=255, blank=True)
    region = models.SlugField(
        _("region"), blank=True, db_index=False, help_text=_("Empty: us-east-1.")
    )
    folder = models.CharField(
        _("sub-folder"), max_length=MAX_PATH_LENGTH, blank=True, help_text=_("Empty: all of it.")
    )
    username = models.CharField(
        _("user name or access key"), max_length=200, blank=True, validators=[validate_header_value]
    )
    secret = SecretField(_("token or secret key"), blank=True, validators=[validate_header_value])
    installed = models.TextField(
        _("installed entries"), max_length=10_000, blank=True, help_text=_("One name on each line.")
    )
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.SET_NULL,
        null=True,
        editable=False,
        related_name="+",
        verbose_name=_("owner"),
    )
    trusted = models.BooleanField(_("address set by an integrator"), default=False, editable=False)
    offers = ExactJSONField(default=list, editable=False)
    """A marketplace's entries, as last read."""

    kept_elsewhere = ("offers",)
    history = history(without=("secret", "offers"))

    class Meta:
        ordering = ["name"]
        verbose_name = _("skill source")
        verbose_name_plural = _("skill sources")

    def __str__(self) -> str:
        return self.name

    @property
    def handler(self) -> SourceKind:
        """A kind whose package was removed fetches nothing."""
        return source_kinds().get(self.kind) or SourceKind()

    @property
    def installed_names(self) -> list[str]:
        return list(dict.fromkeys(lines_of(self.installed)))

    def destination(self) -> object:
        return self.kind, self.url, self.bucket

    def can_be_edited_by(self, caller: Caller) -> bool:
        owns = caller.id == self.owner_id and caller.has_role(OPERATORS)
        return owns or caller.has_role(INTEGRATORS)

    def clean(self) -> None:
        if self._state.adding and not self.handler.fields:
            known = ", ".join(key for key, kind in source_kinds().items() if kind.fields)
            raise ValidationError({"kind": _("Choose one of: %s.") % known})
        if empty := [name for name in self.handler.required if not getattr(self, name)]:
            raise ValidationError(dict.fromkeys(empty, _("This kind of source needs it.")))


SkillKey = tuple[str, str, int]
"""Source, name and version."""


TRIAL_SOURCE = "proposal:"


class SkillQuerySet(models.QuerySet["Skill"]):
    def by_key(self, keys: Iterable[SkillKey]) -> dict[SkillKey, "Skill"]:
        wanted = models.Q(pk__in=[])
        for source, name, version in keys:
            wanted |= models.Q(source__name=source, name=name, version=version)
        return {row.key: row for row in self.with_source().filter(wanted)}

    def shown(self) -> "SkillQuerySet":
        """Without texts that are on trial, which may quote other people's conversations."""
        return self.with_source().exclude(source__name__startswith=TRIAL_SOURCE)

    def with_source(self) -> "SkillQuerySet":
        return self.select_related("source").defer("source__offers", "source__secret")


class Skill(models.Model):
    """One version of a skill. Its content never changes."""

    source = models.ForeignKey(
        SkillSource, models.CASCADE, related_name="skills", verbose_name=_("source")
    )
    name = models.CharField(_("name"), max_length=MAX_NAME_LENGTH)
    version = models.PositiveIntegerField(_("version"))
    digest = models.CharField(max_length=64)
    description = models.TextField(_("description"))
    warnings = ExactJSONField(default=list)
    has_scripts = models.BooleanField(_("has scripts"), default=False)
    created_at = models.DateTimeField(_("added"), auto_now_add=True)
    is_latest = models.BooleanField(default=True)

    # Live, and the same on every version of a skill.
    enabled = models.BooleanField(_("enabled"), default=True)
    listed = models.BooleanField(_("still in its source"), default=True)

    objects = SkillQuerySet.as_manager()

    class Meta:
        db_table = "ac_skill"
        constraints = [
            models.UniqueConstraint(fields=["source", "name", "version"], name="one_skill_per_key")
        ]
        verbose_name = _("skill")
        verbose_name_plural = _("skills")

    def __str__(self) -> str:
        return f"{self.source.name}/{self.name} v{self.version}"

    @property
    def key(self) -> SkillKey:
        return self.source.name, self.name, self.version

    def versions(self) -> SkillQuerySet:
        return Skill.objects.filter(source=self.source_id, name=self.name).order_by("-version")

    def standing(self) -> tuple[Any, Any]:
        """Its state in words, and the tone to show it in."""
        if not self.enabled:
            return _("Disabled"), "bad"
        return (_("Ready"), "good") if self.listed else (_("Gone from its source"), "warn")


class SkillFile(models.Model):
    skill = models.ForeignKey(Skill, models.CASCADE, related_name="files")
    path = models.CharField(max_length=MAX_PATH_LENGTH)
    blob = models.ForeignKey(Blob, models.PROTECT, related_name="+")

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["skill", "path"], name="one_file_per_path")]
        verbose_name = _("file of a skill")
        verbose_name_plural = _("files of skills")

    def __str__(self) -> str:
        return self.path


def is_script(path: str) -> bool:
    return path.startswith("scripts/") or PurePosixPath(path).suffix.lower() in _SCRIPT_SUFFIXES


class SyncTask(Job):
    TIME_LIMIT_SECONDS = 2 * FETCH_SECONDS

    source = models.ForeignKey(SkillSource, models.CASCADE, related_name="tasks")
    requested_by = models.CharField(_("requested by"), max_length=200)
    notes = ExactJSONField(default=list)
    problems = ExactJSONField(default=list)
    """Why skills were left out."""

    class Meta:
        db_table = "ac_agent_skill_task"
        ordering = ["-pk"]
        verbose_name = _("sync")
        verbose_name_plural = _("syncs")

    def __str__(self) -> str:
        return f"Sync {self.pk} of {self.source}"

    def perform(self) -> None:
        from skills.syncing import sync  # It imports these models.

        sync(self)
