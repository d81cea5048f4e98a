from urllib.parse import urlsplit

from django.db import models
from django.utils.translation import gettext_lazy as _

from config.core.fields import OutsideTextField, SecretField
from config.core.jobs import Job


class Notice(Job):
    """One e-mail or webhook delivery."""

    class Channel(models.TextChoices):
        EMAIL = "email", _("E-mail")
        WEBHOOK = "webhook", _("Webhook")

    key = models.CharField(max_length=64, unique=True)
    channel = models.CharField(_("channel"), max_length=10, choices=Channel)
    address = SecretField()
    """Many receivers carry their secret in the address."""
    secret = SecretField(blank=True)
    subject = OutsideTextField(_("subject"))
    body = OutsideTextField()

    class Meta:
        verbose_name = _("notice")
        verbose_name_plural = _("notices")

    def __str__(self) -> str:
        return f"{self.channel} to {self.recipient}"

    @property
    def recipient(self) -> str:
        return self.address if self.channel == self.Channel.EMAIL else urlsplit(self.address).netloc

    def perform(self) -> None:
        from config.core.notifications import delivery  # aiohttp is slow to import.

        if self.channel == self.Channel.EMAIL:
            delivery.send_email(self.address, self.subject, self.body)
        else:
            delivery.post_webhook(self.address, self.secret, self.key, self.body.encode())
