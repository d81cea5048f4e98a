"""The token by which a host says who its user is."""

import hashlib
from dataclasses import dataclass
from typing import Any

import jwt
from django.utils.translation import gettext as _

from agents.models import Embedding, SpentHostToken
from config.core.errors import NotAuthenticated
from config.core.public_keys import PublicKey

MAX_LIFETIME_SECONDS = 300
CLOCK_SKEW_SECONDS = 30


@dataclass(frozen=True, slots=True)
class Vouched:
    username: str
    key_fingerprint: str
    digest: str


def audience_of(slug: str) -> str:
    return f"countersign:{slug}"


def read_token(token: str, embedding: Embedding) -> Vouched:
    for key in embedding.host.keys:
        try:
            claims = _claims(token, key, embedding)
        except (jwt.InvalidSignatureError, jwt.InvalidAlgorithmError):
            continue
        except jwt.PyJWTError as error:
            raise _refused(str(error)) from None
        if not all(type(claims[name]) in (int, float) for name in ("iat", "exp")):
            raise _refused(_("iat and exp must be numbers."))
        if claims["exp"] - claims["iat"] > MAX_LIFETIME_SECONDS:
            raise _refused(_("It may last %d seconds at most.") % MAX_LIFETIME_SECONDS)
        if not claims["sub"].isprintable():
            raise _refused(_("sub must be a username."))
        digest = hashlib.sha256(ascii((claims["iss"], claims["jti"])).encode()).hexdigest()
        return Vouched(claims["sub"], key.fingerprint, digest)
    raise _refused(_("No key of the host has signed it."))


def spend(vouched: Vouched) -> None:
    _row, is_new = SpentHostToken.objects.get_or_create(digest=vouched.digest)
    if not is_new:
        raise _refused(_("It has been used already."))


def _claims(token: str, key: PublicKey, embedding: Embedding) -> dict[str, Any]:
    return jwt.decode(
        token,
        key.key,
        algorithms=[key.algorithm],
        issuer=embedding.host.name,
        audience=audience_of(embedding.agent.slug),
        leeway=CLOCK_SKEW_SECONDS,
        options={"require": ["iss", "aud", "sub", "jti", "iat", "exp"], "strict_aud": True},
    )


def _refused(why: str) -> NotAuthenticated:
    return NotAuthenticated(_("The sign-in token was refused: %s") % why)
