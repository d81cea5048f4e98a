"""Replacing the key that signs callers' identities."""

from django.db import transaction

from config.accounts.caller import Caller
from config.accounts.roles import INTEGRATORS
from config.core import audit, identity
from config.core.installation import renew_live_stamp
from config.core.models import SigningKey


@transaction.atomic
def rotate_signing_key(*, actor: Caller, at_once: bool = False) -> identity.KeyTerm:
    """Add a key. `at_once` is for a leak: the others are withdrawn, and their tokens fail."""
    actor.require_role(INTEGRATORS)
    audit.lock_chain()  # One rotation at a time.
    withdrawn = [term.key.key_id for term in identity.key_terms() if at_once or term.is_over]
    SigningKey.objects.filter(key_id__in=withdrawn).delete()
    key = identity.create_signing_key()
    details = {"at_once": at_once, "withdrawn": withdrawn}
    audit.record("signing_key.rotated", key, actor=actor.username, details=details)
    renew_live_stamp()
    return identity.key_terms()[-1]
