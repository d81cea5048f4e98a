"""A server's address is shown on pages and kept with each call, so it may hold no secret."""

import re
from urllib.parse import parse_qsl, urlsplit

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from config.core.validators import validate_http_address

DATABASE_SCHEMES = ("postgresql", "mysql", "mssql")

_NAMES_A_SECRET = re.compile(
    r"(?i)(key|token|secret|passw(or)?d|credentials?|signature|authorization)$"
    r"|(^|[^a-z])(auth|bearer|code|jwt|pass|pwd|sig)$"
)


def validate_no_secret_in_query(address: str) -> None:
    if any(_NAMES_A_SECRET.search(name) for name, _value in parse_qsl(address.partition("?")[2])):
        raise ValidationError(
            _(
                "Leave the key out of the address: it would not be secret. "
                "Give it as the server's secret, which is sent in a header."
            )
        )


def validate_address(address: str) -> None:
    """Of any kind of server. The model checks that it is of the server's own kind."""
    if address.partition("://")[0] in DATABASE_SCHEMES:
        validate_database_address(address)
    else:
        validate_http_address(address)


def validate_base_address(address: str) -> None:
    validate_http_address(address)
    if re.search(r"[?#{}]", address):
        raise ValidationError(
            _("Enter only what the API's paths are added to, such as https://erp.example/api/v2.")
        )


def validate_database_address(address: str) -> None:
    # Before parsing: a password may hold the very characters that divide an address.
    if re.match(r"[^:]*://[^@/]*:.*@", address):
        raise ValidationError(
            _(
                "Leave the password out of the address: it would not be secret. "
                "Give it as the server's secret."
            )
        )
    try:
        parts = urlsplit(address)
        is_whole = parts.hostname and parts.port != 0 and parts.username and parts.path.strip("/")
        valid = is_whole and parts.scheme in DATABASE_SCHEMES and not parts.fragment
    except ValueError:
        valid = False
    if not valid or not address.isprintable() or " " in address:
        raise ValidationError(
            _(
                "Enter an address such as postgresql://reader@db.example:5432/erp. "
                "It may also start with mysql:// or mssql://."
            )
        )
