"""Other systems' public keys, as PEM text. Each kind of key has one JWT algorithm."""

import hashlib
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

_PEM = re.compile(r"-----BEGIN PUBLIC KEY-----[^-]+-----END PUBLIC KEY-----")


@dataclass(frozen=True, slots=True)
class PublicKey:
    key: Any
    algorithm: str
    fingerprint: str


@lru_cache(maxsize=64)
def read_public_keys(text: str) -> tuple[PublicKey, ...]:
    if "PRIVATE KEY" in text:
        raise ValidationError(_("This is a private key. Enter only the public one."))
    if _PEM.sub("", text).strip():
        raise ValidationError(_("Enter keys in PEM form, from “-----BEGIN PUBLIC KEY-----” on."))
    return tuple(map(_read, _PEM.findall(text)))


def validate_public_keys(text: str) -> None:
    read_public_keys(text)


def _read(pem: str) -> PublicKey:
    try:
        key = serialization.load_pem_public_key(pem.encode())
    except (ValueError, UnsupportedAlgorithm):
        raise ValidationError(_("A key cannot be read. Copy it again, whole.")) from None
    der = key.public_bytes(
        serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo
    )
    return PublicKey(key, _algorithm_of(key), hashlib.sha256(der).hexdigest())


def _algorithm_of(key: object) -> str:
    if isinstance(key, ec.EllipticCurvePublicKey) and isinstance(key.curve, ec.SECP256R1):
        return "ES256"
    if isinstance(key, ed25519.Ed25519PublicKey):
        return "EdDSA"
    if isinstance(key, rsa.RSAPublicKey) and key.key_size >= 2048:
        return "RS256"
    raise ValidationError(_("Use a P-256 key, an Ed25519 key, or an RSA key of 2048 bits or more."))
