from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from agents.models.agent import Agent
from agents.models.version import AgentVersion
from agents.snapshot import Snapshot
from config.core.fields import ExactJSONField, OutsideTextField
from mcp_servers.models import Tool


class ReviewRequest(models.Model):
    """A change that waits for a second person. It holds exactly what will take effect."""

    class Kind(models.TextChoices):
        PUBLISH = "publish", _("Publish")
        ROLLBACK = "rollback", _("Roll back")
        MARK_AS_READ = "mark_as_read", _("Mark a tool as only reading")

    class State(models.TextChoices):
        PENDING = "pending", _("Waiting for review")
        APPROVED = "approved", _("Approved")
        REJECTED = "rejected", _("Rejected")
        WITHDRAWN = "withdrawn", _("Withdrawn")
        REPLACED = "replaced", _("Replaced by a later request")

    kind = models.CharField(_("change"), max_length=20, choices=Kind)
    agent = models.ForeignKey(Agent, models.CASCADE, null=True, related_name="review_requests")
    tool = models.ForeignKey(Tool, models.CASCADE, null=True, related_name="review_requests")
    content = ExactJSONField()
    """The snapshot to make live, or the tool's definition as it was when the request was made."""
    gray = ExactJSONField(null=True)
    """A GrayPlan, if it is to be published as a candidate."""
    version = models.ForeignKey(AgentVersion, models.PROTECT, null=True, related_name="+")
    """The one to go back to, or the one that approving made."""
    note = models.CharField(_("note"), max_length=500, blank=True)
    requested_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", verbose_name=_("asked by")
    )
    requested_at = models.DateTimeField(_("asked"), auto_now_add=True)

    state = models.CharField(_("state"), max_length=12, choices=State, default=State.PENDING)
    decided_by = models.CharField(_("decided by"), max_length=200, blank=True)
    decided_at = models.DateTimeField(_("decided"), null=True)
    reason = OutsideTextField(_("reason"), blank=True)

    class Meta:
        ordering = ["-pk"]
        constraints = [
            models.UniqueConstraint(
                fields=[subject],
                condition=Q(state="pending"),
                name=f"one_open_review_per_{subject}",
            )
            for subject in ("agent", "tool")
        ]
        verbose_name = _("review request")
        verbose_name_plural = _("review requests")

    def __str__(self) -> str:
        return f"{self.get_kind_display()}: {self.agent or self.tool}"

    @property
    def snapshot(self) -> Snapshot:
        return Snapshot.model_validate(self.content)
