"""Checking that words are the user's own."""

import re

from sessions.memory.store import as_one_line

MIN_QUOTE_LENGTH = 2

_BETWEEN_SENTENCES = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")  # noqa: RUF001
_ASKING = re.compile(r"(?i)\bremember( that\b|\s*[:,])\s*|记住[:：，,]?")  # noqa: RUF001


def is_quoted(quote: str, said: str) -> bool:
    return _find(quote, as_one_line(said)) is not None


def sentences_around(quote: str, said: str) -> str | None:
    """Whole sentences, so that no quote can drop a “never”. “Remember that” is left out."""
    sentences = list(filter(None, map(as_one_line, _BETWEEN_SENTENCES.split(said))))
    found = _find(quote, " ".join(sentences))
    if found is None:
        return None
    touched, start = [], 0
    for sentence in sentences:
        if start < found.end() and start + len(sentence) > found.start():
            touched.append(sentence)
        start += len(sentence) + 1
    text = _ASKING.split(" ".join(touched), maxsplit=1)[-1].strip()
    return text or None


def _find(quote: str, said: str) -> re.Match[str] | None:
    letters = as_one_line(quote).replace(" ", "")
    if len(letters) < MIN_QUOTE_LENGTH:
        return None
    return re.search(" ?".join(map(re.escape, letters)), said, re.IGNORECASE)
