import hashlib
import secrets
import uuid

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from config.accounts.caller import Caller, PresentedToken, caller_rows, read_caller
from config.accounts.models import ApiToken, Scope, User
from config.core import audit, open_streams
from config.core.errors import Forbidden, NotAuthenticated
from config.core.prepared import Select, Slot

AGENT_CHECKED_LATER = "*"
"""For a path that names no agent. Its code asks `Caller.require_reach` or `within_token`."""


def digest_of(secret: str) -> str:
    # A fast hash is enough: these are 256 random bits, not passwords.
    return hashlib.sha256(secret.encode()).hexdigest()


@transaction.atomic
def issue_token(user: User, *, actor: Caller, name: str = "") -> str:
    """Return the new token's text, which cannot be read again."""
    _require_self_or_admin(user.pk, actor)
    secret = f"cs_{secrets.token_urlsafe(32)}"
    token = ApiToken.objects.create(
        user=user, name=name, prefix=secret[:9], digest=digest_of(secret)
    )
    audit.record("token.issued", token, actor=actor.username)
    return secret


@transaction.atomic
def revoke_token(token: ApiToken, *, actor: Caller) -> None:
    _require_self_or_admin(token.user_id, actor)
    if ApiToken.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now()):
        audit.record("token.revoked", token, actor=actor.username)


def _require_self_or_admin(user_id: int, actor: Caller) -> None:
    if actor.id != user_id and not actor.is_superuser:
        raise Forbidden(_("Only an administrator can manage another person's tokens."))


_by_token = Select(
    lambda: caller_rows(
        User.objects.filter(
            tokens__digest=Slot("digest", ApiToken, "digest"),
            tokens__revoked_at=None,
            is_active=True,
        ),
        *("tokens__id", "tokens__scopes", "tokens__agents", "tokens__expires_at"),
    )
)


def authenticate_bearer(
    authorization: str, *any_of: Scope, agent: str | None = None
) -> tuple[Caller, uuid.UUID]:
    """The caller behind an Authorization header, and the live stamp.

    Name the scopes of which one is enough, and the agent's slug or AGENT_CHECKED_LATER. What is
    left out is closed: only a token without that kind of limit passes.
    """
    scheme, _space, secret = authorization.partition(" ")
    if scheme.lower() != "bearer":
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
