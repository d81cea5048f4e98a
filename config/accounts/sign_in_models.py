"""What a person signs in with, besides a password or a link."""

from django.conf import settings
from django.db import models
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from config.core.fields import SecretField


class CompanyAccount(models.Model):
    """An identity at the OIDC provider. With no person, it waits to be linked to one."""

    issuer = models.CharField(_("issuer"), max_length=500)
    subject = models.CharField(pgettext_lazy("of an identity", "subject"), max_length=255)
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.CASCADE,
        null=True,
        related_name="company_accounts",
        verbose_name=_("person"),
    )
    claimed_name = models.CharField(_("name at the provider"), max_length=255, blank=True)
    linking_code = models.CharField(max_length=12, blank=True, editable=False)
    groups_were_missing = models.BooleanField(default=False)
    seen_at = models.DateTimeField(_("last sign-in"))

    class Meta:
        verbose_name = _("company account")
        verbose_name_plural = _("company accounts")
        constraints = [
            models.UniqueConstraint(fields=["issuer", "subject"], name="one_row_per_identity"),
            models.UniqueConstraint(fields=["issuer", "user"], name="one_identity_per_person"),
        ]

    def __str__(self) -> str:
        return self.claimed_name or self.subject


class SecondFactor(models.Model):
    user = models.OneToOneField(
        settings.AUTH_USER_MODEL,
        models.CASCADE,
        related_name="second_factor",
        verbose_name=_("person"),
    )
    secret = SecretField(editable=False)
    confirmed_at = models.DateTimeField(_("turned on"), null=True)
    """None while the person is still setting it up."""
    recovery_digests = models.JSONField(default=list, editable=False)
    last_step = models.BigIntegerField(default=0)
    """The period of the last code that was accepted. No code of it, or before it, works again."""
    failures = models.PositiveIntegerField(default=0)
    paused_until = models.DateTimeField(null=True)

    class Meta:
        verbose_name = _("two-step sign-in")
        verbose_name_plural = _("two-step sign-ins")

    def __str__(self) -> str:
        return str(self.user)
