import re
from collections.abc import Iterable
from dataclasses import dataclass

from django.utils.translation import gettext as _

from config.core.errors import Invalid
from config.core.text import one_line

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class Unreadable(Invalid):
    """The message says what is wrong with the file and what to do. It leaves out the name."""

    code = "unreadable"


@dataclass(frozen=True)
class Section:
    place: str
    """Such as "page 3" or "sheet Rates"; empty where the format has no such parts."""
    text: str


@dataclass(frozen=True)
class Document:
    sections: list[Section]

    @property
    def text(self) -> str:
        """All of it, with each place on a line before its text."""
        return "\n\n".join(
            f"[{section.place}]\n{section.text}" if section.place else section.text
            for section in self.sections
        )


def damaged() -> Unreadable:
    return Unreadable(_("This file is damaged or cut short. Save or download it again."))


def password_protected() -> Unreadable:
    return Unreadable(_("This file is password-protected. Save a copy without the password."))


def unsupported() -> Unreadable:
    return Unreadable(
        _("This kind of file cannot be read. Use PDF, DOCX, XLSX, XLS, CSV, HTML or text.")
    )


def storable(text: str) -> str:
    """No database or JSON encoder refuses the result."""
    return _UNSTORABLE.sub("\ufffd", text)


def table_line(cells: Iterable[str]) -> str:
    """Empty cells keep their place, so that a figure stays under its heading."""
    texts = [one_line(cell) for cell in cells]
    while texts and not texts[-1]:
        texts.pop()
    return " | ".join(texts)
