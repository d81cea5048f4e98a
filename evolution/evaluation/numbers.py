"""The numbers in an answer, however they are written."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal

_WRITTEN = re.compile(r"(?:(?<![\w.])\.)?[0-9]+(?:[.,'\u2019][0-9]+)*")
_SPACED = re.compile(r"(?<![0-9.,])[0-9]{1,3}(?: [0-9]{3})+(?:[.,][0-9]+)?(?![0-9])")
_FORMS = (
    re.compile(r"(?P<whole>[1-9][0-9]{0,2}(?:,[0-9]{2,3})*,[0-9]{3})(?:\.(?P<part>[0-9]+))?"),
    re.compile(r"(?P<whole>[0-9]*)(?:[.,](?P<part>[0-9]+))?"),
    re.compile(r"(?P<whole>[0-9]{1,3}(?:\.[0-9]{3})+)(?:,(?P<part>[0-9]+))?"),
    re.compile(r"(?P<whole>[0-9]{1,3}(?:['\u2019 ][0-9]{3})+)(?:[.,](?P<part>[0-9]+))?"),
)
"""The first that fits counts, so 1,234 is a thousand and more, and 1.234 is not."""
_CURRENCY = r"(?:[$€£¥₹] ?|[A-Z]{3} )?"
_MINUS = re.compile(rf"(?<![0-9A-Za-z%])[-\u2212\u2013]{_CURRENCY}\Z")
_BRACKET = re.compile(rf"\({_CURRENCY}\Z")
MAX_DIGITS = 100


def numbers_in(text: str) -> Iterator[Decimal]:
    """What may be read in two ways, as (50) or 3 100 may, is given in both."""
    text = unicodedata.normalize("NFKC", text)
    for match in (*_WRITTEN.finditer(text), *_SPACED.finditer(text)):
        if len(match[0]) > MAX_DIGITS:
            continue
        before = text[max(match.start() - 8, 0) : match.start()]
        for value in _values(match[0]):
            yield value.copy_negate() if _MINUS.search(before) else value
            if _BRACKET.search(before) and text.startswith(")", match.end()):
                yield value.copy_negate()


def _values(written: str) -> list[Decimal]:
    for form in _FORMS:
        if found := form.fullmatch(written):
            whole = re.sub(r"\D", "", found["whole"]) or "0"
            return [Decimal(f"{whole}.{found['part']}" if found["part"] else whole)]
    if "," in written:  # A list with no spaces.
        return [value for part in written.split(",") for value in _values(part)]
    return []
