"""Links that sign a person in: printed by `serve`, or sent as an invitation or a reset."""

import secrets
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from config.accounts.caller import Caller
from config.accounts.models import SignInLink, User
from config.accounts.tokens import digest_of
from config.core import audit
from config.core.errors import Forbidden, NotFound

Purpose = SignInLink.Purpose

LIFETIMES = {
    Purpose.SIGN_IN: timedelta(hours=24),
    Purpose.INVITATION: timedelta(days=7),
    Purpose.PASSWORD_RESET: timedelta(hours=2),
    Purpose.DEMO: timedelta(days=7),
}


@transaction.atomic
def create_link(user: User, purpose: SignInLink.Purpose, *, actor: Caller) -> str:
    """Return the new link's path. The person's earlier links stop working."""
    if not actor.is_superuser:
        raise Forbidden(_("Only an administrator can make sign-in links."))
    if user.is_service_account:
        raise Forbidden(_("A service account cannot sign in."))
    secret = secrets.token_urlsafe(32)
    user.sign_in_links.all().delete()
    user.sign_in_links.create(
        purpose=purpose, digest=digest_of(secret), expires_at=timezone.now() + LIFETIMES[purpose]
    )
    audit.record("link.created", user, actor=actor.username, details={"purpose": purpose.value})
    return f"/accounts/link/{secret}/"


def find_link(secret: str) -> SignInLink:
    link = _usable().filter(digest=digest_of(secret)).select_related("user").first()
    if link is None:
        raise _spent()
    return link


@transaction.atomic
def use_link(link: SignInLink) -> None:
    """Spend the link. The demo's links last, so that one visitor can play each part in turn."""
    if link.purpose != Purpose.DEMO:
        unused = SignInLink.objects.filter(pk=link.pk, used_at=None)
        if not unused.update(used_at=timezone.now()):
            raise _spent()
    audit.record("link.used", link.user, actor=link.user.username)


def _usable() -> QuerySet[SignInLink]:
    return SignInLink.objects.filter(
        used_at=None,
        expires_at__gt=timezone.now(),
        user__is_active=True,
        user__is_service_account=False,
    )


def _spent() -> NotFound:
    return NotFound(_("This link has expired or was already used. Ask for a new one."))
