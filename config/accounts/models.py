import secrets
from collections.abc import Iterator
from typing import Any, ClassVar
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib.auth.models import AbstractUser, Group, UserManager
from django.db import models, transaction
from django.dispatch import Signal
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from config.accounts.sign_in_models import CompanyAccount, SecondFactor  # noqa: F401
from config.core.fields import SecretField

approver_group_changed = Signal()
"""Sent with `user`, a service account, inside the transaction."""

_WATCHED = ("is_active", "approver_group_id")


class UserQuerySet(models.QuerySet["User"]):
    def update(self, **values: Any) -> int:
        if values.keys().isdisjoint({*_WATCHED, "approver_group"}):
            return super().update(**values)
        with transaction.atomic():
            before = {row[0]: row[1:] for row in self.values_list("pk", *_WATCHED)}
            count = super().update(**values)
            for user in User.objects.filter(pk__in=before):
                user.follow_change(*before[user.pk])
        return count


class Accounts(UserManager["User"]):
    use_in_migrations = False

    def get_queryset(self) -> UserQuerySet:
        return UserQuerySet(self.model, using=self._db)

    def approvers(self) -> models.QuerySet["User"]:
        """Those who can count as a signer or as a second person."""
        return self.filter(is_active=True, is_service_account=False)


class User(AbstractUser):
    time_zone = models.CharField(_("time zone"), max_length=64, blank=True)
    language = models.CharField(
        _("language"), max_length=10, blank=True, choices=settings.LANGUAGES
    )
    is_service_account = models.BooleanField(_("service account"), default=False, editable=False)
    approver_group = models.ForeignKey(
        Group,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="service_accounts",
        verbose_name=_("approver group"),
        help_text=_("Where a person would confirm their own write, one of this group approves."),
    )
    deactivated_at = models.DateTimeField(null=True, editable=False)
    """The last time, even if the account is active again."""

    objects: ClassVar[Accounts] = Accounts()

    class Meta:
        verbose_name = _("person")
        verbose_name_plural = _("people")

    @property
    def display_name(self) -> str:
        return self.get_full_name() or self.username

    def save(self, **options: Any) -> None:
        if self._state.adding or (self.is_active and not self.is_service_account):
            return super().save(**options)
        with transaction.atomic():
            stored = User.objects.filter(pk=self.pk).values_list(*_WATCHED)
            before = stored.select_for_update(no_key=True).get()
            super().save(**options)
            if stored.get() != before:
                self.follow_change(*before)
        return None

    def follow_change(self, was_active: bool, earlier_group_id: int | None) -> None:
        from config.accounts.deactivation import end_access  # It imports the models.

        if was_active and not self.is_active:
            end_access(self)
        if self.is_service_account and earlier_group_id != self.approver_group_id:
            approver_group_changed.send(User, user=self)

    def get_session_auth_hash(self) -> str:
        return self._since_deactivation(super().get_session_auth_hash())

    def get_session_auth_fallback_hash(self) -> Iterator[str]:
        return map(self._since_deactivation, super().get_session_auth_fallback_hash())

    def _since_deactivation(self, password_hash: str) -> str:
        """Django ends a sign-in whose hash differs. A service account's always does."""
        if self.is_service_account:
            return secrets.token_hex()
        return password_hash + (
            f"/{self.deactivated_at.timestamp()}" if self.deactivated_at else ""
        )


class ServiceAccount(User):
    """Gives the accounts of programs a list of their own in the console."""

    class Meta:
        proxy = True
        verbose_name = _("service account")
        verbose_name_plural = _("service accounts")


class Scope(models.TextChoices):
    RUN = "run", _("Run: talk to agents, and follow or cancel own runs")
    APPROVE = "approve", _("Approve: decide on calls and reviews, and record outcomes")
    READ = "read", _("Read: see everything that the account can, and change nothing")
    MANAGE = "manage", _("Manage: edit, evaluate and publish agents and catalogues")


def every_scope() -> list[str]:
    return list(Scope.values)


class ApiToken(models.Model):
    """Only the token's hash is kept: it is shown once, when it is issued."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens", verbose_name=_("account"))
    name = models.CharField(_("name"), max_length=100, blank=True)
    prefix = models.CharField(_("starts with"), max_length=12, editable=False)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    scopes = models.JSONField(_("scopes"), default=every_scope)
    agents = models.JSONField(_("agents"), default=list, blank=True)
    """The slugs of the only agents that it reaches. Empty for no limit."""
    issued_by = models.ForeignKey(
        User,
        models.SET_NULL,
        null=True,
        editable=False,
        related_name="+",
        verbose_name=_("issued by"),
    )
    created_at = models.DateTimeField(_("issued"), auto_now_add=True)
    expires_at = models.DateTimeField(_("expires"), null=True, blank=True)
    revoked_at = models.DateTimeField(_("revoked"), null=True, editable=False)

    class Meta:
        verbose_name = _("API token")
        verbose_name_plural = _("API tokens")

    def __str__(self) -> str:
        return f"{self.prefix}… ({self.user})"

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()


class RunWebhook(models.Model):
    """Told whenever a run of its account ends or waits."""

    user = models.OneToOneField(User, models.CASCADE, related_name="run_webhook")
    url = SecretField(editable=False)
    """Many receivers carry a secret in their address."""
    secret = SecretField(editable=False)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"run webhook of {self.user}"

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""


class SignInLink(models.Model):
    class Purpose(models.TextChoices):
        SIGN_IN = "sign_in"
        INVITATION = "invitation"
        PASSWORD_RESET = "password_reset"
        DEMO = "demo"

    user = models.ForeignKey(User, models.CASCADE, related_name="sign_in_links")
    purpose = models.CharField(max_length=20, choices=Purpose)
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()
    used_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"{self.purpose} link for {self.user}"
