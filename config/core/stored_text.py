"""Shows stored sentences, such as a run's error or the gate's reason, in the reader's language.

They are stored in English, which is what the model, the API and the audit log get. Here each is
recognised by the catalogue's message that it was made from. Anything else stays as it is.
"""

import re
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property, lru_cache
from pathlib import Path

from django.conf import settings
from django.utils import translation

from config.core.errors import Refusal

MAX_LENGTH = 4000
"""Of the text that is looked at. The rest stays as it is."""
MIN_LETTERS = 9
"""A message with fewer words of its own, such as “%s is %s”, would match what people write."""

_PLACEHOLDER = re.compile(r"%(?:\((\w+)\))?[.\d]*([sdfg%])")
_VALUE = r"((?:“[^”]{0,300}”|(?!\. )[^\n“]){1,300}?)"
_NUMBER = r"(-?\d[\d.e-]*?)"
_NEXT_SENTENCE = re.compile(r"(?<=[.):])\s+|\n+|\s+(?=[A-Z(])")
_AND_OUTSIDE_QUOTES = re.compile(r" and (?![^“]*”)")
_FURTHER_SENTENCES = re.compile(r"(?<=\.) (%(?:\(\w+\))?s)$")
_DEMANDS_SIGNERS = re.compile(r"(reviewed by|approval from) %s$")

_CLAUSES = {
    **dict.fromkeys(["", "demand", "subject", "values", "why"], r"[a-z][\w',]* [a-z]"),
    "conditions": r"%\(subject\)s ",
    "signers": r"%\(quorum\)d |the requester$",
    "wait": r"%d (day|hour|minute)s?$",
}
"""By a placeholder's name, how the messages begin that it can hold. Any other holds only data."""


def translated(text: object) -> str:
    language = translation.get_language() or settings.LANGUAGE_CODE
    text = "" if text is None else str(text)
    if language == settings.LANGUAGE_CODE:
        return text
    return _sentences(text[:MAX_LENGTH], language) + text[MAX_LENGTH:]


@contextmanager
def in_english() -> Iterator[None]:
    """For work in a request whose text is stored. A refusal is still in the reader's language."""
    try:
        with translation.override(settings.LANGUAGE_CODE):
            yield
    except Refusal as refusal:
        refusal.message = translated(refusal.message)
        raise


class Message:
    def __init__(self, english: str, translation: str) -> None:
        if more := _FURTHER_SENTENCES.search(english):  # They are recognised by themselves.
            english, translation = english[: more.start()], translation.removesuffix(more[1])
        self.english, self.translation = english, translation
        self.literals = _PLACEHOLDER.split(english)[::3]
        self.places: list[tuple[str, str]] = _PLACEHOLDER.findall(english)
        self.letters = sum(map(str.isalpha, "".join(self.literals)))
        self.is_sentence = english.rstrip(")").endswith(".")

    @property
    def stands_alone(self) -> bool:
        is_open_ended = not self.literals[-1] and not self.english[0].isupper()
        return self.letters >= MIN_LETTERS and not is_open_ended

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        gaps = [
            # A demand follows a list of values, whose commas must not be taken for its own.
            "(?=[a-z])" * (name == "demand") + {"s": _VALUE, "%": "(%)"}.get(kind, _NUMBER)
            for name, kind in self.places
        ]
        pairs = zip(self.literals, [*gaps, ""], strict=True)
        end = r"(?=\s|$)" if self.is_sentence else r"(?=\.?$|\.?\n|\. )"
        return re.compile("".join(re.escape(literal) + gap for literal, gap in pairs) + end)

    def filled(self, match: re.Match[str], known: Sequence["Message"]) -> str:
        """Names, amounts and quotations are copied, character for character."""
        values: dict[str, list[str]] = {}
        for (name, kind), value in zip(self.places, match.groups(), strict=True):
            # The only bare placeholder of a demand is for those who sign.
            holds = "signers" if _DEMANDS_SIGNERS.search(self.english) else name
            said = _clauses(value, holds, known) if holds in _CLAUSES else None
            values.setdefault("%" if kind == "%" else name, []).append(said or value)

        def fill(place: re.Match[str]) -> str:
            if place[2] == "%":
                return "%"
            return values[place[1]][0] if place[1] else values[""].pop(0)

        return _PLACEHOLDER.sub(fill, self.translation)


@lru_cache(maxsize=512)
def _sentences(text: str, language: str) -> str:
    known = [m for m in _catalogue(language) if all(part in text for part in m.literals)]
    whole = [message for message in known if message.stands_alone]
    pieces, position = [], 0
    while position < len(text):
        for message in whole:
            if match := message.pattern.match(text, position):
                pieces.append(message.filled(match, known))
                position = match.end()
                break
        gap = _NEXT_SENTENCE.search(text, position)
        end = gap.end() if gap else len(text)
        pieces.append(text[position:end])
        position = end
    return "".join(pieces)


def _clauses(text: str, holds: str, known: Sequence[Message]) -> str | None:
    """A part of a sentence that is itself made of messages, such as “its answer was empty”."""
    possible = [message for message in known if re.match(_CLAUSES[holds], message.english)]
    said = []
    for part in _AND_OUTSIDE_QUOTES.split(text) if holds in ("conditions", "signers") else [text]:
        for message in possible:
            if match := message.pattern.fullmatch(part):
                said.append(message.filled(match, known))
                break
        else:
            return None
    return translation.gettext(" and ").join(said)


@cache
def _catalogue(language: str) -> list[Message]:
    """The most specific messages come first."""
    folder = Path(settings.LOCALE_PATHS[0], translation.to_locale(language), "LC_MESSAGES")
    messages = [
        Message(form, theirs)
        for english, theirs in _read_mo(folder / "django.mo")
        for form in english.split("\0")
        # A singular that leaves out its number cannot fill a translation that has it.
        if form and sorted(_PLACEHOLDER.findall(form)) == sorted(_PLACEHOLDER.findall(theirs))
    ]
    return sorted(messages, key=lambda message: -message.letters)


def _read_mo(path: Path) -> Iterator[tuple[str, str]]:
    """Python's own reader drops the English plurals."""
    data = path.read_bytes()
    count, originals, translations = struct.unpack_from("<3I", data, 8)

    def text(table: int, index: int) -> str:
        length, start = struct.unpack_from("<2I", data, table + 8 * index)
        return data[start : start + length].decode()

    return ((text(originals, index), text(translations, index)) for index in range(count))
