"""A server's address is shown on pages and kept with each call, so it may hold no secret."""

import re
from urllib.parse import parse_qsl

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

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
