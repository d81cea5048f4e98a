"""Shows stored sentences, such as a run's error or the gate's reason, in the reader's language.

They are stored in English, which is what the model, the API and the audit log get. Here each is
recognised by the catalogue's message that it was made from. Anything else stays as it is.
"""

import re
import struct
from collections.abc import Iterator, Sequence
from functools import cache, cached_property, lru_cache
from pathlib import Path

from django.conf import settings
from django.utils import translation

MAX_LENGTH = 4000
"""Of the text that is looked at. The rest stays as it is."""
MIN_LETTERS = 9
"""A message with fewer words of its own, such as “%s is %s”, would match what people write."""

_PLACEHOLDER = re.compile(r"%(?:\((\w+)\))?[.\d]*([sdf%])")
_VALUE = r"((?:“[^”]{0,300}”|(?!\. )[^\n“]){1,300}?)"
_NUMBER = r"(-?[\d.]+)"
_NEXT_SENTENCE = re.compile(r"(?<=[.)])\s+|\n+|\s+(?=[A-Z(])")
_AND_OUTSIDE_QUOTES = re.compile(r" and (?![^“]*”)")
_HOLDS_A_PHRASE = {"conditions", "demand", "signers", "wait", "why"}


def translated(text: object) -> str:
    language = translation.get_language() or settings.LANGUAGE_CODE
    text = "" if text is None else str(text)
    if language == settings.LANGUAGE_CODE:
        return text
    return _sentences(text[:MAX_LENGTH], language) + text[MAX_LENGTH:]


class Message:
    def __init__(self, english: str, translation: str) -> None:
        self.english, self.translation = english, translation
        self.literals = _PLACEHOLDER.split(english)[::3]
        self.letters = sum(map(str.isalpha, "".join(self.literals)))
        self.is_sentence = english.rstrip(")").endswith(".")

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        kinds = [kind for _name, kind in _PLACEHOLDER.findall(self.english)]
        gaps = [{"s": _VALUE, "%": "(%)"}.get(kind, _NUMBER) for kind in kinds]
        pairs = zip(self.literals, [*gaps, ""], strict=True)
        end = r"(?=\s|$)" if self.is_sentence else r"(?=\.?$|\.?\n|\. )"
        return re.compile("".join(re.escape(literal) + gap for literal, gap in pairs) + end)

    def filled(self, match: re.Match[str], messages: Sequence["Message"]) -> str:
        """Names, amounts and quotations are copied, character for character."""
        values: dict[str, list[str]] = {}
        places = _PLACEHOLDER.findall(self.english)
        for (name, kind), value in zip(places, match.groups(), strict=True):
            said = _phrase(value, messages) if name in _HOLDS_A_PHRASE else _fixed(value, messages)
            values.setdefault("%" if kind == "%" else name, []).append(said or value)

        def fill(place: re.Match[str]) -> str:
            if place[2] == "%":
                return "%"
            return values[place[1]][0] if place[1] else values[""].pop(0)

        return _PLACEHOLDER.sub(fill, self.translation)


@lru_cache(maxsize=512)
def _sentences(text: str, language: str) -> str:
    present = [m for m in _catalogue(language) if all(part in text for part in m.literals)]
    telling = [message for message in present if message.letters >= MIN_LETTERS]
    pieces, position = [], 0
    while position < len(text):
        for message in telling:
            if match := message.pattern.match(text, position):
                pieces.append(message.filled(match, present))
                position = match.end()
                break
        gap = _NEXT_SENTENCE.search(text, position)
        end = gap.end() if gap else len(text)
        pieces.append(text[position:end])
        position = end
    return "".join(pieces)


def _phrase(text: str, messages: Sequence[Message]) -> str | None:
    """A part of a sentence that is itself made from messages."""
    parts = _AND_OUTSIDE_QUOTES.split(text)
    if len(parts) > 1:
        said = [_phrase(part, messages) or "" for part in parts]
        if all(said):
            return translation.gettext(" and ").join(said)
    for message in messages:
        if message.letters and (match := message.pattern.fullmatch(text)):
            return message.filled(match, messages)
    return None


def _fixed(text: str, messages: Sequence[Message]) -> str | None:
    """A clause of ours, such as “the run ended while it was being sent”. Never a mere name."""
    if not text[0].islower() or text.count(" ") < 2:
        return None
    return next((message.translation for message in messages if message.english == text), None)


@cache
def _catalogue(language: str) -> list[Message]:
    """The most specific messages come first."""
    folder = Path(settings.LOCALE_PATHS[0], translation.to_locale(language), "LC_MESSAGES")
    messages = [
        Message(form, translated_forms.split("\0")[0])
        for english, translated_forms in _read_mo(folder / "django.mo")
        for form in english.split("\0")
        # A singular that leaves out its number cannot fill a translation that has it.
        if form and _names(translated_forms) <= _names(form)
    ]
    return sorted(messages, key=lambda message: -message.letters)


def _names(text: str) -> set[str]:
    return {name for name, kind in _PLACEHOLDER.findall(text) if kind != "%"}


def _read_mo(path: Path) -> Iterator[tuple[str, str]]:
    """Python's own reader drops the English plurals."""
    data = path.read_bytes()
    count, originals, translations = struct.unpack_from("<3I", data, 8)

    def text(table: int, index: int) -> str:
        length, start = struct.unpack_from("<2I", data, table + 8 * index)
        return data[start : start + length].decode()

    return ((text(originals, index), text(translations, index)) for index in range(count))
