"""Registering the address that is told when a run of an account ends or waits."""

import secrets
import uuid
from functools import lru_cache
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from config.accounts.caller import Caller
from config.accounts.models import RunWebhook, User
from config.accounts.tokens import lock_as_manager
from config.core import audit
from config.core.errors import Invalid
from config.core.guard import validate_guarded_address
from config.core.installation import renew_live_stamp


@transaction.atomic
def set_run_webhook(user: User, url: str, *, actor: Caller) -> str:
    """Return its new signing secret, which cannot be read again."""
    lock_as_manager(user, actor)
    try:
        validate_guarded_address(url)
    except ValidationError as error:
        raise Invalid(error.messages[0], field="url") from None
    if not user.is_active:
        raise Invalid(_("This account is deactivated."))
    secret = secrets.token_urlsafe(32)
    RunWebhook.objects.update_or_create(user=user, defaults={"url": url, "secret": secret})
    details = {"host": urlsplit(url).hostname}
    audit.record("run_webhook.set", user, actor=actor.username, details=details)
    renew_live_stamp()
    return secret


@transaction.atomic
def remove_run_webhook(user: User, *, actor: Caller) -> None:
    lock_as_manager(user, actor)
    if RunWebhook.objects.filter(user=user).delete()[0]:
        audit.record("run_webhook.removed", user, actor=actor.username)
        renew_live_stamp()


@lru_cache(maxsize=2)
def users_with_webhooks(stamp: uuid.UUID) -> frozenset[int]:
    return frozenset(RunWebhook.objects.values_list("user", flat=True))
