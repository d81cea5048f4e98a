from django.db import models
from django.utils.translation import gettext_lazy as _


class StopSwitch(models.Model):
    """While this row exists, its target is stopped. It is live: no rollback removes it."""

    class Scope(models.TextChoices):
        ALL_WRITES = "all_writes", _("All writes")
        AGENT = "agent", _("Agent")
        SERVER = "server", _("Server")
        TOOL = "tool", _("Tool")

    scope = models.CharField(_("stops"), max_length=20, choices=Scope)
    target = models.CharField(_("name"), max_length=300, blank=True)
    """An agent's slug, a server's name or a tool's key."""
    reason = models.CharField(_("reason"), max_length=300)
    set_by = models.CharField(_("set by"), max_length=200)
    set_at = models.DateTimeField(_("since"), auto_now_add=True)
    restored_to = models.DateTimeField(null=True)
    """If a restore set it: the time of the backup. What happened after that is forgotten."""

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["scope", "target"], name="one_switch_per_target")
        ]
        verbose_name = _("stop switch")
        verbose_name_plural = _("stop switches")

    def __str__(self) -> str:
        return f"{self.get_scope_display()} {self.target}".strip()
