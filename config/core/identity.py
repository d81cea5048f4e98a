"""Short-lived JWTs that tell another system who is behind a request."""

import time
import uuid
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from config.core.models import SigningKey

ISSUER = "countersign"
LIFETIME_SECONDS = 300


@dataclass(frozen=True)
class Signer:
    key_id: str
    private_key: Any = field(repr=False)

    def sign(self, claims: dict[str, Any]) -> str:
        now = int(time.time())
        claims = {"iss": ISSUER, "iat": now, "exp": now + LIFETIME_SECONDS, **claims}
        return jwt.encode(claims, self.private_key, "ES256", headers={"kid": self.key_id})


def create_signing_key() -> None:
    key, key_id = ec.generate_private_key(ec.SECP256R1()), uuid.uuid4().hex
    pem = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    jwk = jwt.algorithms.ECAlgorithm.to_jwk(key.public_key(), as_dict=True)
    SigningKey.objects.create(
        key_id=key_id,
        private_key=pem.decode(),
        public_jwk={**jwk, "kid": key_id, "alg": "ES256", "use": "sig"},
    )


@lru_cache(maxsize=4)
def live_signer(stamp: uuid.UUID) -> Signer:
    row = SigningKey.objects.latest("pk")
    return Signer(row.key_id, serialization.load_pem_private_key(row.private_key.encode(), None))


def public_keys() -> dict[str, Any]:
    return {"keys": list(SigningKey.objects.order_by("-pk").values_list("public_jwk", flat=True))}
