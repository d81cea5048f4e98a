"""Cutting a document into passages, at the largest break that keeps each one short."""

import re
from collections.abc import Iterable, Iterator

from agents.knowledge.reading import Section

MAX_LENGTH = 1000
MAX_HEADINGS_LENGTH = 300

_BREAKS = [
    re.compile(pattern)
    for pattern in (
        r"(?<=\n\n)(?!\n)",
        r"(?<=\n)(?!\n)",
        r"(?<=[.!?] )|(?<=[\u3002\uff01\uff1f])",
        r"(?<= )(?! )",
    )
]


def passages_of(sections: Iterable[Section], *, are_sheets: bool) -> Iterator[Section]:
    """None spans two places. A sheet's rows mean little alone, so each passage has its headings."""
    for section in sections:
        headings = _headings(section.text) if are_sheets else ""
        for text in filter(None, map(str.strip, _packed(_pieces(section.text)))):
            yield Section(section.place, text if headings in text else f"{headings}\n{text}")


def _headings(sheet: str) -> str:
    """The first of the fullest lines near the top: a title may stand above it."""
    top = sheet.split("\n", 10)[:10]
    fullest = max(top, key=lambda line: sum(bool(cell.strip()) for cell in line.split("|")))
    return fullest[:MAX_HEADINGS_LENGTH].strip()


def _pieces(text: str, level: int = 0) -> Iterator[str]:
    if len(text) <= MAX_LENGTH:
        yield text
    elif level == len(_BREAKS):
        yield from (text[start : start + MAX_LENGTH] for start in range(0, len(text), MAX_LENGTH))
    else:
        for part in _BREAKS[level].split(text):
            yield from _pieces(part, level + 1)


def _packed(pieces: Iterable[str]) -> Iterator[str]:
    passage = ""
    for piece in pieces:
        if len(passage) + len(piece) > MAX_LENGTH:
            yield passage
            passage = ""
        passage += piece
    yield passage
