"""Short-lived JWTs that tell another system who is behind a request."""

import time
import uuid
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from django.utils import timezone

from config.core.models import SigningKey

ISSUER = "countersign"
LIFETIME_SECONDS = 300
KEYS_CACHED_SECONDS = 300
_CLOCK_SKEW = timedelta(minutes=1)


@dataclass(frozen=True)
class Signer:
    key_id: str
    private_key: Any = field(repr=False)

    def sign(self, claims: dict[str, Any]) -> str:
        now = int(time.time())
        claims = {"iss": ISSUER, "iat": now, "exp": now + LIFETIME_SECONDS, **claims}
        return jwt.encode(claims, self.private_key, "ES256", headers={"kid": self.key_id})


@dataclass(frozen=True)
class KeyTerm:
    key: SigningKey
    signs_from: datetime
    signs_until: datetime | None

    @property
    def published_until(self) -> datetime | None:
        """Until the last token that it signed has expired."""
        return (
            self.signs_until
            and self.signs_until + timedelta(seconds=LIFETIME_SECONDS) + _CLOCK_SKEW
        )

    @property
    def is_over(self) -> bool:
        return self.published_until is not None and self.published_until <= timezone.now()


def key_terms() -> list[KeyTerm]:
    """Oldest first. A key takes over once every cached copy of the public keys holds it."""
    keys = list(SigningKey.objects.order_by("pk"))
    wait = timedelta(seconds=KEYS_CACHED_SECONDS) + _CLOCK_SKEW
    handovers = [key.created_at + wait for key in keys[1:]]
    return list(map(KeyTerm, keys, [keys[0].created_at, *handovers], [*handovers, None]))


def create_signing_key() -> SigningKey:
    key, key_id = ec.generate_private_key(ec.SECP256R1()), uuid.uuid4().hex
    pem = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    jwk = jwt.algorithms.ECAlgorithm.to_jwk(key.public_key(), as_dict=True)
    return SigningKey.objects.create(
        key_id=key_id,
        private_key=pem.decode(),
        public_jwk={**jwk, "kid": key_id, "alg": "ES256", "use": "sig"},
    )


@lru_cache(maxsize=4)
def _signers(stamp: uuid.UUID) -> list[tuple[datetime | None, Signer]]:
    return [(term.signs_until, _signer(term.key)) for term in key_terms()]


def _signer(row: SigningKey) -> Signer:
    return Signer(row.key_id, serialization.load_pem_private_key(row.private_key.encode(), None))


def live_signer(stamp: uuid.UUID) -> Signer:
    now = timezone.now()
    return next(signer for until, signer in _signers(stamp) if until is None or now < until)


def public_keys() -> dict[str, Any]:
    return {"keys": [term.key.public_jwk for term in reversed(key_terms()) if not term.is_over]}
