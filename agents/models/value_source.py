"""Where a kind's values come from, and the job that fetches them."""

from datetime import timedelta

from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.models.business import ObjectKind
from config.core.fields import ExactJSONField
from config.core.jobs import Job
from config.core.versioned import VersionedModel, history
from mcp_servers.models import Tool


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
