import uuid

from django.db import models
from django.utils.translation import gettext_lazy as _

from config.core.fields import ExactJSONField, SecretField


class Installation(models.Model):
    """The one row of facts about this database."""

    live_stamp = models.UUIDField(default=uuid.uuid4)
    """Changes with every edit of configuration, in the same transaction. Caches key on it."""

    served_at = models.URLField(blank=True)
    """Where `serve` last listened: links use it when no public address is set."""

    email_tested = models.BooleanField(default=False)
    checklist_dismissed = models.BooleanField(default=False)

    def __str__(self) -> str:
        return "Countersign"


class SigningKey(models.Model):
    """Signs callers' identities. `identity.key_terms` says which key signs when."""

    key_id = models.CharField(max_length=64, unique=True)
    private_key = SecretField()
    public_jwk = ExactJSONField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        verbose_name = _("signing key")
        verbose_name_plural = _("signing keys")

    def __str__(self) -> str:
        return self.key_id
