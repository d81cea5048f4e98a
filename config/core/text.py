"""Small operations on text that many packages need."""

from collections.abc import Iterable
from itertools import islice

from django.utils.translation import gettext as _

NAMES_SHOWN = 20


def tidy(text: str) -> str:
    """Browsers send CRLF. Saving a form untouched must not count as a change."""
    return text.replace("\r\n", "\n").strip()


def one_line(text: str) -> str:
    return " ".join(text.split())


def lines_of(text: str) -> tuple[str, ...]:
    """Trimmed, and without the empty ones."""
    return tuple(filter(None, map(str.strip, text.splitlines())))


def cut_short(text: str, length: int) -> str:
    """Unlike Django's Truncator, it changes no character of what it keeps."""
    return text if len(text) <= length else f"{text[:length]}…"


def some_of(names: Iterable[str]) -> str:
    """For a message that says what there is to choose from."""
    return ", ".join(islice(names, NAMES_SHOWN)) or "-"


def yes_or_no(value: object) -> str:
    return _("yes") if value else _("no")
