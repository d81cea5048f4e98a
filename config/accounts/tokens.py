import hashlib
import secrets
import uuid
from collections.abc import Collection
from datetime import datetime
from typing import Any

from django.core.validators import slug_re
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from config.accounts.caller import Caller, PresentedToken, caller_rows, read_caller
from config.accounts.models import ApiToken, Scope, User
from config.core import audit, open_streams
from config.core.errors import Forbidden, Invalid, NotAuthenticated
from config.core.prepared import Select, Slot

MAX_PER_ACCOUNT = 100
AGENT_CHECKED_LATER = "*"
"""For a path that names no agent. Its code asks `Caller.require_reach` or `within_token`."""


def digest_of(secret: str) -> str:
    # A fast hash is enough: these are 256 random bits, not passwords.
    return hashlib.sha256(secret.encode()).hexdigest()


@transaction.atomic
def issue_token(
    user: User,
    *,
    actor: Caller,
    name: str = "",
    scopes: Collection[str] = tuple(Scope.values),
    agents: Collection[str] = (),
    expires_at: datetime | None = None,
) -> str:
    """Return the new token's text, which cannot be read again."""
    lock_as_manager(user, actor)
    _check_terms(user, scopes, agents, actor)
    secret = f"cs_{secrets.token_urlsafe(32)}"
    terms: dict[str, Any] = {
        "scopes": [scope for scope in Scope.values if scope in scopes],
        "agents": sorted(set(agents)),
        "expires_at": expires_at,
    }
    token = user.tokens.create(
        name=name, prefix=secret[:9], digest=digest_of(secret), issued_by_id=actor.id, **terms
    )
    audit.record("token.issued", token, actor=actor.username, details=terms)
    return secret


def _check_terms(user: User, scopes: Collection[str], agents: Collection[str], by: Caller) -> None:
    if not user.is_active:
        raise Invalid(_("This account is deactivated."))
    if not scopes or not set(scopes) <= set(Scope.values):
        raise Invalid(_("Use one of: %s.") % ", ".join(Scope.values), field="scopes")
    if user.is_service_account and set(scopes) == {Scope.APPROVE}:
        raise Invalid(_("A service account can never approve."), field="scopes")
    for slug in agents:
        if not slug_re.match(slug):
            raise Invalid(_("“%s” is not the slug of an agent.") % slug, field="agents")
    working = user.tokens.filter(revoked_at=None).exclude(expires_at__lte=timezone.now())
    if not by.is_command and working.count() >= MAX_PER_ACCOUNT:
        raise Invalid(_("An account can have %d tokens. Revoke one first.") % MAX_PER_ACCOUNT)


@transaction.atomic
def revoke_token(token: ApiToken, *, actor: Caller) -> None:
    lock_as_manager(token.user, actor)
    if ApiToken.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now()):
        audit.record("token.revoked", token, actor=actor.username)
        open_streams.end_on_commit(token_id=token.pk)


def lock_as_manager(user: User, actor: Caller) -> None:
    """The lock keeps a new token or webhook from slipping past a deactivation."""
    if actor.id != user.pk and not actor.is_superuser:
        raise Forbidden(_("Only an administrator can manage another person's tokens."))
    locked = User.objects.select_for_update(no_key=True).values_list("is_active", flat=True)
    user.is_active = locked.get(pk=user.pk)


def issuers_of(account_id: int) -> list[int]:
    """Who has held a token of this service account. What it set going can outlast the token."""
    tokens = ApiToken.objects.filter(user=account_id, user__is_service_account=True)
    return sorted(set(tokens.exclude(issued_by=None).values_list("issued_by", flat=True)))


@open_streams.rechecked_by
def _revoked_among(token_ids: Collection[int]) -> set[int]:
    working = ApiToken.objects.filter(pk__in=token_ids, revoked_at=None)
    return set(token_ids) - set(working.values_list("pk", flat=True))


_by_token = Select(
    lambda: caller_rows(
        User.objects.filter(
            tokens__digest=Slot("digest", ApiToken, "digest"),
            tokens__revoked_at=None,
            is_active=True,
        ),
        *("tokens__id", "tokens__scopes", "tokens__agents", "tokens__expires_at"),
    ),
    keeps_plan=True,
)


def authenticate_bearer(
    authorization: str, *any_of: Scope, agent: str | None = None
) -> tuple[Caller, uuid.UUID]:
    """The caller behind an Authorization header, and the live stamp.

    Name the scopes of which one is enough, and the agent's slug or AGENT_CHECKED_LATER. What is
    left out is closed: only a token without that kind of limit passes.
    """
    scheme, _space, secret = authorization.partition(" ")
    if scheme.lower() != "bearer" or not secret.strip():
        raise NotAuthenticated(_("Send the header “Authorization: Bearer TOKEN”."))
    rows = _by_token(digest=digest_of(secret.strip()))
    if not rows:
        raise NotAuthenticated(_("This token is unknown or was revoked."))
    token_id, scopes, agents, expires_at = rows[0][-4:]
    if expires_at and expires_at <= timezone.now():
        raise NotAuthenticated(_("This token has expired."))
    token = PresentedToken(token_id, frozenset(scopes), frozenset(agents))
    caller, stamp = read_caller(rows, token)
    open_streams.held_by(rows[0][0], token_id, until=expires_at)
    if any_of:
        caller.require_scope(*any_of)
    else:
        for scope in Scope:
            caller.require_scope(scope)
    if agent != AGENT_CHECKED_LATER:
        caller.require_reach(agent or "")
    return caller, stamp
