from urllib.parse import urlsplit

from django.core.validators import MinLengthValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from config.core.fields import SecretField
from config.core.guard import validate_guarded_address
from config.core.versioned import VersionedModel, history


class Webhook(VersionedModel):
    """Told of an agent's approvals and alerts or, with no agent, of every alert of the site.

    It is live: saving it is enough, and no version holds it.
    """

    agent = models.ForeignKey(
        "agents.Agent", models.CASCADE, null=True, blank=True, related_name="webhooks"
    )
    url = SecretField(
        _("address"),
        max_length=500,
        validators=[validate_guarded_address],
        help_text=_("Kept as a secret, because many receivers put one in their address."),
    )
    secret = SecretField(
        _("signing secret"),
        validators=[MinLengthValidator(16)],
        help_text=_("At least 16 characters. The receiver checks each delivery with it."),
    )
    enabled = models.BooleanField(_("enabled"), default=True)

    history = history(without=("url", "secret"))

    class Meta:
        ordering = ["pk"]
        verbose_name = _("webhook")
        verbose_name_plural = _("webhooks")

    def __str__(self) -> str:
        source = self.agent.slug if self.agent else _("All alerts")
        return f"{source} → {urlsplit(self.url).netloc}"

    def destination(self) -> object:
        return self.url
