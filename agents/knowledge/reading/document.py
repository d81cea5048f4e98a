from dataclasses import dataclass

from config.core.errors import Invalid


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
