"""A date as people write it. Whether 01/02/2026 is in January is for its column to decide."""

import re
from datetime import datetime
from typing import NamedTuple


class Moment(NamedTuple):
    """Each reading is None if the cell cannot be read that way."""

    day_first: datetime | None
    month_first: datetime | None


_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july", "august"),
    *("september", "october", "november", "december"),
)
_TIME = (
    r"(?:(?:T|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d)(?:\.(?P<fraction>\d{1,6}))?)?\s?(?P<half>[AP]M)?)?"
)
_FORMS = [
    re.compile(form + _TIME, re.IGNORECASE)
    for form in (
        r"(?P<year>\d{4})[-/.年](?P<month>\d\d?)[-/.月](?P<day>\d\d?)日?",
        r"(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4})",
        r"(?P<day>\d\d?)(?P<either_order>[-/])(?P<month>\d\d?)[-/](?P<year>\d{4})",
        r"(?P<day>\d\d?)[-. ]+(?P<month>[a-z]{3,9})[-., ]+(?P<year>\d{4})",
        r"(?P<month>[a-z]{3,9})\.? (?P<day>\d\d?),? (?P<year>\d{4})",
    )
]
SHORT_YEAR = re.compile(r"\d\d?([-/.])(?:\d\d?|[A-Za-z]{3})\1\d\d(?: \d\d?:\d\d.*)?")
"""Any of the three parts of 01/02/26 may be the year."""


def read_moment(cell: str) -> Moment | None:
    found = next(filter(None, (form.fullmatch(cell) for form in _FORMS)), None)
    if found is None:
        return None
    parts = found.groupdict()
    day, month = int(parts["day"]), _month(parts["month"])
    first = _datetime(parts, day=day, month=month)
    second = _datetime(parts, day=month, month=day) if "either_order" in parts else first
    return Moment(first, second) if first or second else None


def _month(text: str) -> int:
    if text.isdigit():
        return int(text)
    return next((n for n, name in enumerate(_MONTHS, 1) if name.startswith(text.lower())), 0)


def _datetime(parts: dict[str, str], *, day: int, month: int) -> datetime | None:
    hour, minute, second = (int(parts[name] or 0) for name in ("hour", "minute", "second"))
    if parts["half"]:
        hour = hour % 12 + (12 if parts["half"].upper() == "PM" else 0)
    microsecond = int((parts["fraction"] or "").ljust(6, "0"))
    try:
        # A file's dates have no time zone, and are compared as they are written.
        return datetime(int(parts["year"]), month, day, hour, minute, second, microsecond)  # noqa: DTZ001
    except ValueError:
        return None
