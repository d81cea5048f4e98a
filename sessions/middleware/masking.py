"""Placeholders in place of card, bank account and ID numbers.

A placeholder is a keyed hash of the session and the number, so it is the same in every process and
nothing is stored. To unmask an answer, use the masker that masked its request.
"""

import re
import uuid
from collections.abc import Collection
from string import ascii_lowercase

from django.utils.crypto import salted_hmac

from agents.behaviour import Masked
from agents.snapshot import Snapshot
from sessions.middleware.numbers import find_numbers, plain

_NAMES = {"card": "CARD", "bank_account": "ACCOUNT", "id_number": "ID"}
_TOKEN = r"MASKED-(?:CARD|ACCOUNT|ID)-[a-z]{12}(?:-[a-z]{4}(?![a-z]))?"
PLACEHOLDER = re.compile(rf"\[{_TOKEN}\]|{_TOKEN}")
"""Models sometimes drop the brackets."""
_UNFINISHED = re.compile(r"(?:\[?(?:MASKED-[A-Za-z-]{0,30}|MASKED|MASKE|MASK|MAS|MA|M)|\[)\Z")


class Masker:
    def __init__(self, kinds: Collection[Masked], session_id: uuid.UUID | str) -> None:
        self._kinds, self._session_id = kinds, session_id
        self._tokens: dict[str, str] = {}
        """By a number's plain form."""
        self._values: dict[str, str] = {}
        self._kind_of: dict[str, Masked] = {}

    @property
    def numbers_known(self) -> int:
        return len(self._tokens)

    def learn(self, text: str) -> None:
        """The numbers in this text are masked from now on, with or without a label."""
        for start, end, kind in find_numbers(text, self._kinds):
            self.know(text[start:end], kind)

    def know(self, written: str, kind: Masked) -> None:
        if kind in self._kinds:
            self._placeholder(written, kind)

    def needing_a_label(self, masked: str) -> dict[str, Masked]:
        """Of the numbers behind these placeholders, those that nobody would recognise alone."""
        values = {self._values.get(token.strip("[]")) for token in PLACEHOLDER.findall(masked)}
        numbers = sorted({plain(value) for value in values if value})
        return {n: self._kind_of[n] for n in numbers if not find_numbers(n, self._kinds)}

    def mask(self, text: str) -> str:
        if not self._kinds:
            return text
        found = find_numbers(text, self._kinds, self._tokens)
        known = len(self._tokens)
        for start, end, kind in found:
            self._placeholder(text[start:end], kind)
        if len(self._tokens) > known:  # What has a label in one place may have none in another.
            found = find_numbers(text, self._kinds, self._tokens)
        pieces, done = [], 0
        for start, end, kind in found:
            pieces += [text[done:start], self._placeholder(text[start:end], kind)]
            done = end
        return "".join([*pieces, text[done:]])

    def unmask(self, text: str) -> str:
        """Each number as it was written. A placeholder that stands for nothing stays."""
        if not self._values:
            return text
        return PLACEHOLDER.sub(lambda match: self._values.get(match[0].strip("[]"), match[0]), text)

    def _placeholder(self, written: str, kind: Masked) -> str:
        """Two ways of writing a number differ only in a suffix, so the model can compare them."""
        number = plain(written)
        if number not in self._tokens:
            self._tokens[number] = f"MASKED-{_NAMES[kind]}-{self._letters(number, 12)}"
            self._values[self._tokens[number]], self._kind_of[number] = number, kind
        token = self._tokens[number]
        if written != number:
            token += f"-{self._letters(written, 4)}"
            self._values[token] = written
        return f"[{token}]"

    def _letters(self, value: str, count: int) -> str:
        digest = salted_hmac(f"masking {self._session_id}", value, algorithm="sha256").digest()
        return "".join(ascii_lowercase[byte % 26] for byte in digest[:count])


def masker_for(snapshot: Snapshot, session_id: uuid.UUID | str) -> Masker:
    """It changes nothing if the agent masks nothing."""
    return Masker(snapshot.masking, session_id)


class UnmaskedStream:
    """Unmasks text that comes in pieces, holding back what may be the start of a placeholder."""

    def __init__(self, masker: Masker) -> None:
        self._masker, self._held = masker, ""

    def add(self, piece: str) -> str:
        text = self._held + piece
        unfinished = _UNFINISHED.search(text)
        cut = unfinished.start() if unfinished else len(text)
        self._held = text[cut:]
        return self._masker.unmask(text[:cut])

    def finish(self) -> str:
        held, self._held = self._held, ""
        return self._masker.unmask(held)
