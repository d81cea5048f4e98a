"""The values of `format` that a schema check enforces. The library alone skips most of them."""

import re
from collections.abc import Callable
from datetime import date, time

from jsonschema import FormatChecker

FORMATS = FormatChecker(["date", "uuid", "ipv4", "ipv6"])

_TIME = r"[0-9]{2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]+)?(?:Z|[-+][0-9]{2}:[0-9]{2})"
_LABEL = r"[A-Z0-9](?:[A-Z0-9-]{0,61}[A-Z0-9])?"
_HOST = rf"{_LABEL}(?:\.{_LABEL})*"


def _add(name: str, pattern: str, read: Callable[[str], object] = str) -> None:
    @FORMATS.checks(name, raises=ValueError)
    def fits(value: object) -> bool:
        if not isinstance(value, str):
            return True
        return bool(re.fullmatch(pattern, value.upper()) and read(value.upper()))


def _read_moment(text: str) -> object:
    return date.fromisoformat(text[:10]), time.fromisoformat(text[11:])


_add("date-time", rf"[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}T{_TIME}", _read_moment)
_add("time", _TIME, time.fromisoformat)
_add(
    "duration", r"P(?=.)(?:\d+W|(?:\d+Y)?(?:\d+M)?(?:\d+D)?(?:T(?=.)(?:\d+H)?(?:\d+M)?(?:\d+S)?)?)"
)
_add("email", rf"[^@\s]+@(?=.{{1,253}}\Z){_HOST}")
_add("hostname", rf"(?=.{{1,253}}\Z){_HOST}")
_add("uri", r"[A-Z][A-Z0-9+.-]*:[^\s<>\"]*")
