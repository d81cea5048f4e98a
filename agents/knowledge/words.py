"""Text as the words that the full-text index holds. Passages and queries are split alike."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

from py_rust_stemmers import SnowballStemmer

MAX_WORD_LENGTH = 80

_HAN = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\uac00-\ud7af"  # With kana and hangul.
_LETTERS = rf"[^\W_{_HAN}]+"
_PIECE = re.compile(rf"([{_HAN}]+)|{_LETTERS}(?:[-/._]{_LETTERS})*")
_ACCENT = re.compile("[\u0300-\u036f]")
_STOP_WORDS = frozenset(
    """
    a an and are as at be by can do does for from how i in is it of on or our s that the this to
    was we what when where which who why with you 的 了 是 在 和 吗 呢 什么
    """.split()  # noqa: SIM905
)
_stem = lru_cache(maxsize=50_000)(SnowballStemmer("english").stem_word)


def words_of(text: str) -> list[str]:
    """Each holds only letters, digits and underscores, so none is syntax in any query."""
    plain = _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold())
    words: list[str] = []
    for piece in _PIECE.finditer(unicodedata.normalize("NFC", plain)):
        words += _chinese(piece[0]) if piece[1] else _spaced(piece[0])
    return [word[:MAX_WORD_LENGTH] for word in words if word not in _STOP_WORDS]


def _spaced(piece: str) -> list[str]:
    """A number such as INV/2026/03-0008 is also one word, which ranks it above its neighbours."""
    parts = re.split(r"[-/._]", piece)
    words = [part if part in _STOP_WORDS or not part.isalpha() else _stem(part) for part in parts]
    return ["_".join(parts), *words] if len(parts) > 1 else words


def _chinese(run: str) -> Iterator[str]:
    """Every pair too: a word may be cut otherwise in a question than in the sentence it is from."""
    import rjieba  # Its dictionary takes a moment to load.

    yield from (word for word in rjieba.cut(run) if len(word) != 2)
    yield from (run[index : index + 2] for index in range(len(run) - 1))


def as_term(base_id: int, word: str) -> str:
    """Each base has terms of its own, so a large one neither slows nor skews another's search."""
    return f"{base_id}_{word}"


def indexed_words(base_id: int, text: str) -> str:
    return " ".join(as_term(base_id, word) for word in words_of(text))
