import re
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _
from yarl import URL


def validate_http_address(value: str) -> None:
    """Unlike URLValidator, this accepts a bare host name, as containers and intranets use."""
    try:
        address = urlsplit(value)
        valid = address.scheme in ("http", "https") and address.hostname and address.port != 0
        URL(value)  # As the HTTP client will read it.
    except ValueError:
        valid = False
    if not valid or not value.isprintable() or " " in value:
        raise ValidationError(_("Enter an address that starts with http:// or https://."))
    if address.username or address.password:
        raise ValidationError(_("Leave the password out of the address: it would not be secret."))


def validate_header_value(value: str) -> None:
    if not (value.isascii() and value.isprintable()):
        raise ValidationError(_("Use only ASCII characters, on one line."))


def validate_header_name(name: str) -> None:
    is_ours = re.match(r"(?i)host$|content-|accept|mcp-|idempotency-key$|x-caller-identity$", name)
    is_hop_by_hop = name.lower() in ("connection", "transfer-encoding", "upgrade", "expect")
    if not re.fullmatch(r"[A-Za-z0-9_-]+", name) or is_ours or is_hop_by_hop:
        raise ValidationError(_("This cannot be used as the name of a header."))
