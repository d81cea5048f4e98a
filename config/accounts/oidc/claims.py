"""What the provider says about someone, read with no trust in its shape."""

from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ValidationError

from config.accounts.models import User
from config.accounts.oidc.provider import Provider


@dataclass(frozen=True)
class Claims:
    """A text that is missing, or that its field cannot hold, is empty."""

    subject: str
    username: str
    email: str
    first_name: str
    last_name: str
    groups: frozenset[str] | None
    """The mapped groups. None if there is a map, but no claim to look up in it."""


def read_claims(provider: Provider, claims: dict[str, Any]) -> Claims:
    if claims.get("email_verified") in (False, "false"):
        claims = {**claims, "email": ""}
    return Claims(
        subject=claims["sub"],
        username=_fitting("username", _find(claims, provider.username_claim)),
        email=_fitting("email", claims.get("email")),
        first_name=_fitting("first_name", claims.get("given_name")),
        last_name=_fitting("last_name", claims.get("family_name")),
        groups=_groups(provider, _find(claims, provider.groups_claim)),
    )


def _find(claims: Any, name: str) -> object:
    """A name with dots is a claim of that name, or else a path, as in `realm_access.roles`."""
    if name in claims:
        return claims[name]
    for part in name.split("."):
        claims = claims.get(part) if isinstance(claims, dict) else None
    return claims


def _fitting(field_name: str, value: object) -> str:
    if not (isinstance(value, str) and value.isprintable()):
        return ""
    field: Any = User._meta.get_field(field_name)
    try:
        return field.clean(User.normalize_username(value), None)
    except ValidationError:
        return ""


def _groups(provider: Provider, claim: object) -> frozenset[str] | None:
    values = [claim] if isinstance(claim, str) else claim
    if not (isinstance(values, list) and all(isinstance(value, str) for value in values)):
        return None if provider.groups_by_value else frozenset()
    return frozenset(name for value in values for name in provider.groups_by_value.get(value, ()))
