from typing import Any

from django.db import models
from django.utils.translation import gettext_lazy as _

from agents.models.agent import Agent
from agents.models.language_model import LanguageModel
from agents.snapshot import Snapshot
from config.core.fields import ExactJSONField
from mcp_servers.models import Tool


class AgentVersion(models.Model):
    """A published snapshot. It never changes."""

    agent = models.ForeignKey(
        Agent, models.PROTECT, related_name="versions", verbose_name=_("agent")
    )
    number = models.PositiveIntegerField(_("version"))
    content = ExactJSONField()
    digest = models.CharField(max_length=64)
    note = models.CharField(_("note"), max_length=500, blank=True)
    published_by = models.CharField(_("published by"), max_length=200)
    published_at = models.DateTimeField(_("published"), auto_now_add=True)

    # The snapshot names these. The links keep them from being deleted while a rollback needs them.
    model = models.ForeignKey(LanguageModel, models.PROTECT, related_name="versions")
    tools = models.ManyToManyField(Tool, through="PinnedTool", related_name="versions")

    class Meta:
        db_table = "ac_agent_publish_record"
        ordering = ["-pk"]
        constraints = [
            models.UniqueConstraint(fields=["agent", "number"], name="one_version_per_number")
        ]
        verbose_name = _("version")
        verbose_name_plural = _("versions")

    def __str__(self) -> str:
        return f"{self.agent.slug} v{self.number}"

    def save(self, **options: Any) -> None:
        if not self._state.adding:
            raise TypeError("A published version cannot be changed.")
        super().save(**options)

    @property
    def snapshot(self) -> Snapshot:
        return Snapshot.model_validate(self.content)


class PinnedTool(models.Model):
    version = models.ForeignKey(AgentVersion, models.CASCADE)
    tool = models.ForeignKey(Tool, models.PROTECT)

    def __str__(self) -> str:
        return f"{self.version}: {self.tool}"
