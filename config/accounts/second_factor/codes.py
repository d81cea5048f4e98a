"""The codes themselves: TOTP (RFC 6238), and those that people copy by hand."""

import base64
import secrets
import unicodedata
from datetime import datetime

from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP
from django.utils.crypto import constant_time_compare, get_random_string

PERIOD_SECONDS = 30
RECOVERY_CODES = 10
READABLE = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789"
"""No I, O, 0 or 1."""


def new_secret() -> str:
    return base64.b32encode(secrets.token_bytes(20)).decode()


def new_recovery_codes() -> list[str]:
    """Of 80 bits each, so that a fast hash is enough to keep them."""
    return [get_random_string(16, READABLE) for _ in range(RECOVERY_CODES)]


def step_of(code: str, secret: str, now: datetime) -> int | None:
    """The period that the code belongs to: this one, or the one before or after."""
    present, totp = int(now.timestamp()) // PERIOD_SECONDS, _totp(secret)
    for step in (present + 1, present, present - 1):
        if constant_time_compare(totp.generate(step * PERIOD_SECONDS), code):
            return step
    return None


def qr_code(secret: str, username: str) -> str:
    """A `data:` address of the picture that an authenticator app scans."""
    import qrcode  # It imports Pillow, which start-up can do without.
    from qrcode.image.svg import SvgPathFillImage

    address = _totp(secret).get_provisioning_uri(username, "Countersign")
    picture = qrcode.make(address, image_factory=SvgPathFillImage).to_string()
    return f"data:image/svg+xml;base64,{base64.b64encode(picture).decode()}"


def in_fours(code: str, separator: str = "-") -> str:
    return separator.join(code[start : start + 4] for start in range(0, len(code), 4))


def as_typed(text: str) -> str:
    """Without spaces, dashes, small letters or the wide digits of a Chinese keyboard."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text))).upper()


def _totp(secret: str) -> TOTP:
    return TOTP(base64.b32decode(secret), 6, SHA1(), PERIOD_SECONDS)
