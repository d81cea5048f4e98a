import re
import uuid
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.db import models
from django.utils.translation import gettext_lazy as _

from config.core.public_keys import PublicKey, read_public_keys, validate_public_keys
from config.core.versioned import VersionedModel, history

MAX_ORIGINS = 20

# Narrow on purpose: an origin is written into a header.
_ORIGIN = re.compile(r"https?://[a-z0-9-]+(\.[a-z0-9-]+)*(:[1-9][0-9]{0,4})?")


def origins_in(text: str) -> list[str]:
    """Each as a browser writes it."""
    origins = list(dict.fromkeys(map(_origin, text.split())))
    if len(origins) > MAX_ORIGINS:
        raise ValidationError(_("List at most %d origins.") % MAX_ORIGINS)
    return origins


def _origin(typed: str) -> str:
    origin = typed.lower().removesuffix("/")
    if not _ORIGIN.fullmatch(origin):
        problem = _("“%s” is no origin. Write it like https://erp.example.com, with no path or *.")
        raise ValidationError(problem % typed)
    address = urlsplit(origin)
    if address.scheme == "https":
        return origin.removesuffix(":443")
    if address.hostname not in ("localhost", "127.0.0.1"):
        raise ValidationError(_("“%s” must use https://, as only localhost need not.") % typed)
    return origin.removesuffix(":80")


def validate_origins(text: str) -> None:
    origins_in(text)


class EmbeddingHost(VersionedModel):
    """A system whose word on who someone is we take. So only administrators register one."""

    name = models.SlugField(
        _("name"), unique=True, help_text=_("Its tokens give this as their issuer, so it is final.")
    )
    public_keys = models.TextField(
        _("public keys"),
        max_length=8000,
        validators=[validate_public_keys],
        help_text=_(
            "In PEM form; list two while you change keys. Whoever holds a private key can chat, "
            "and confirm requests, as any of the people below."
        ),
    )
    groups = models.ManyToManyField(
        Group,
        blank=True,
        related_name="embedding_hosts",
        verbose_name=_("groups that it may sign in"),
        help_text=_("Administrators are never signed in this way."),
    )
    signs_in_everyone = models.BooleanField(_("it may sign in people of any group"), default=False)
    enabled = models.BooleanField(_("enabled"), default=True)

    history = history()

    class Meta:
        ordering = ["name"]
        verbose_name = _("embedding host")
        verbose_name_plural = _("embedding hosts")

    def __str__(self) -> str:
        return self.name

    @property
    def keys(self) -> tuple[PublicKey, ...]:
        return read_public_keys(self.public_keys)


class Embedding(VersionedModel):
    """Where an agent's chat may be shown. It is live: no version holds it."""

    agent = models.OneToOneField("agents.Agent", models.CASCADE, related_name="embedding")
    host = models.ForeignKey(
        EmbeddingHost,
        models.PROTECT,
        related_name="embeddings",
        verbose_name=_("host"),
        help_text=_("The system that says who its user is. An administrator registers it."),
    )
    origins = models.TextField(
        _("origins"),
        max_length=4000,
        blank=True,
        validators=[validate_origins],
        help_text=_("One per line, like https://erp.example.com. Only these can show the chat."),
    )
    enabled = models.BooleanField(_("enabled"), default=True)

    history = history()

    class Meta:
        verbose_name = _("embedding")
        verbose_name_plural = _("embeddings")

    def __str__(self) -> str:
        return f"{self.agent.slug} → {self.host}"

    @property
    def open_origins(self) -> list[str]:
        return origins_in(self.origins) if self.enabled and self.host.enabled else []


class EmbeddedVisit(models.Model):
    """One person's sign-in to one embedded chat. Its id is in addresses, and is no secret."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    embedding = models.ForeignKey(Embedding, models.CASCADE, related_name="visits")
    host = models.ForeignKey(EmbeddingHost, models.CASCADE, related_name="+")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    origin = models.TextField()
    key_fingerprint = models.CharField(max_length=64)
    language = models.CharField(max_length=20, blank=True)
    time_zone = models.CharField(max_length=64, blank=True)
    expires_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return f"visit {self.pk}"


class SpentHostToken(models.Model):
    digest = models.CharField(max_length=64, primary_key=True)
    """Of its issuer and its id."""
    spent_at = models.DateTimeField(auto_now_add=True, db_index=True)

    def __str__(self) -> str:
        return self.digest
