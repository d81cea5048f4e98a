"""Reading a number as people type it. What could mean two amounts is refused."""

import re

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from config.core.exact_json import Number

MAX_LENGTH = 60

_TWO_READINGS = re.compile(r"(-?[1-9][0-9]{0,2})[.,]([0-9]{3})")
_SPACE = "[ \u00a0\u202f']"
_SPELLINGS = [
    re.compile(
        rf"(?P<whole>-?(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{thousands}[0-9]{{3}})+))(?:{fraction})?"
    )
    for thousands, fraction in (
        (",", r"\.(?P<fraction>[0-9]+)"),
        (_SPACE, r"\.(?P<fraction>[0-9]+)"),
        # Cents at most: 1000,000 and 10,0000 are more likely slips than fractions.
        (r"\.", r",(?P<fraction>[0-9]{1,2})"),
        (_SPACE, r",(?P<fraction>[0-9]{1,2})"),
    )
]


def read_number(text: str) -> int | Number:
    text = text.strip()
    if len(text) > MAX_LENGTH:
        raise ValidationError(_("A number can have up to %d characters.") % MAX_LENGTH)
    if unclear := _TWO_READINGS.fullmatch(text):
        whole, rest = unclear.groups()
        small = f"{whole}.{rest}0" if rest[-1] != "0" else f"{whole}.{rest[:2]}"
        parts = {"text": text, "large": whole + rest, "small": small}
        raise ValidationError(
            _("“%(text)s” can be read in two ways. Write %(large)s or %(small)s.") % parts
        )
    for spelling in _SPELLINGS:
        if found := spelling.fullmatch(text):
            whole = re.sub("[^-0-9]", "", found["whole"])
            return Number(f"{whole}.{found['fraction']}") if found["fraction"] else int(whole)
    raise ValidationError(_("“%s” is not a number. Write it like 10000 or 10000.50.") % text)
