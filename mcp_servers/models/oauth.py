from django.conf import settings
from django.db import models

from config.core.fields import SecretField


class OAuthRecord(models.Model):
    """What the OAuth client keeps: a user's grant, a cached token, or a sign-in under way."""

    GRANT = "tokens"

    key = models.CharField(max_length=64, primary_key=True)
    server_name = models.SlugField()
    """No foreign key: a bundle reads a server's tools before it saves the server."""
    setup = models.CharField(max_length=64)
    """The hash of the address and client that it is for. It serves no other."""
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+")
    kind = models.CharField(max_length=40)
    value = SecretField()
    expires_at = models.DateTimeField(null=True, db_index=True)

    # Of a grant, in the clear, so that the gate and the pages need not open it.
    is_usable = models.BooleanField(default=False)
    usable_until = models.DateTimeField(null=True)
    """Set if it cannot be refreshed."""
    missing_scopes = models.TextField(blank=True)
    """Those that the server has asked for since. The next connecting requests them."""

    def __str__(self) -> str:
        return self.server_name
