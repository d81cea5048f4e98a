from typing import Any, NoReturn

from django.db import models
from django.utils.translation import gettext_lazy as _

from config.core.fields import ExactJSONField, SecretField


class AuditHead(models.Model):
    """The end of the audit chain. Without it, removing the last entries would go unseen."""

    key = SecretField()
    length = models.BigIntegerField(default=0)
    last_hash = models.CharField(max_length=64, blank=True)
    seal = models.CharField(max_length=64)

    def __str__(self) -> str:
        return f"{self.length} entries"


class AuditEntry(models.Model):
    number = models.BigIntegerField(_("number"), primary_key=True)
    at = models.DateTimeField(_("time"), db_index=True)
    actor = models.CharField(_("who"), max_length=200)
    action = models.CharField(_("action"), max_length=80)
    subject_type = models.CharField(_("kind"), max_length=80)
    subject_id = models.CharField(max_length=80)
    payload = ExactJSONField(_("details"), null=True)
    salt = models.CharField(max_length=32, blank=True)
    """An erasure removes it, so that nobody can test guesses of what the entry said."""
    payload_hash = models.CharField(max_length=64)
    """Of the salt, the actor and the payload. The chain holds this in their place."""
    hash = models.CharField(max_length=64)
    erased_by = models.BigIntegerField(null=True)
    """The number of the entry that records the last erasure that changed this one."""
    erasure_seal = models.CharField(max_length=64, blank=True)
    """Vouches for the actor and the payload as that erasure left them."""

    class Meta:
        db_table = "ac_agent_config_audit_log"
        ordering = ["-number"]
        indexes = [models.Index(fields=["subject_type", "subject_id"])]
        default_permissions = ["view"]
        verbose_name = _("audit entry")
        verbose_name_plural = _("audit log")

    def __str__(self) -> str:
        return f"{self.number}: {self.action}"

    def save(self, **options: Any) -> None:
        super().save(**{**options, "force_insert": True})

    def delete(self, *args: Any, **options: Any) -> NoReturn:
        raise TypeError("Audit entries cannot be deleted.")
