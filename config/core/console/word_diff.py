"""Two texts as one, with removed words struck out and new ones marked."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import Match, SequenceMatcher
from itertools import groupby
from typing import Any, Literal

from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from config.core.invisible import spell_out_invisible

MAX_STEPS = 2_000_000
CONTEXT_LENGTH = 160

Piece = tuple[Literal["same", "del", "ins"], str]

_SENTENCE = re.compile(r".+?(?:\n+|[.!?] +|[。！？；]|\Z)", re.DOTALL)  # noqa: RUF001
# Chinese and Japanese put no spaces between words, so each character counts as one.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_WORD = re.compile(rf"\d+(?:[.,]\d+)+|[^\W{_UNSPACED}]+| +|.", re.DOTALL)


@dataclass
class _Budget:
    steps: int


class _Matcher(SequenceMatcher):
    """Matching can take cubic time. Once the budget is spent, what is left counts as replaced."""

    b2j: dict[str, list[int]]

    def __init__(self, old: Sequence[str], new: Sequence[str], budget: _Budget) -> None:
        super().__init__(None, old, new, autojunk=False)
        self._old, self._budget = old, budget

    def find_longest_match(
        self, alo: int = 0, ahi: Any = None, blo: int = 0, bhi: Any = None
    ) -> Match:
        steps = sum(1 + len(self.b2j.get(token, ())) for token in self._old[alo:ahi])
        if steps > self._budget.steps:
            return Match(alo, blo, 0)
        self._budget.steps -= steps
        return super().find_longest_match(alo, ahi, blo, bhi)


def word_diff(old: str, new: str, *, max_steps: int = MAX_STEPS) -> SafeString:
    """As HTML. Long stretches that did not change are left out; a change never is."""
    pieces = changed_words(old, new, max_steps=max_steps)
    shown = (
        (_unchanged(text) if kind == "same" else _changed(kind, text),) for kind, text in pieces
    )
    return format_html('<div class="cs-words">{}</div>', format_html_join("", "{}", shown))


def changed_words(old: str, new: str, *, max_steps: int = MAX_STEPS) -> list[Piece]:
    """Without the "ins" pieces they spell `old`, and without the "del" pieces `new`."""
    pieces = _compare(old, new, (_SENTENCE, _WORD), _Budget(max_steps))
    runs = groupby((piece for piece in pieces if piece[1]), key=lambda piece: piece[0])
    return [(kind, "".join(text for _kind, text in run)) for kind, run in runs]


def _compare(
    old: str, new: str, units: Sequence[re.Pattern[str]], budget: _Budget
) -> Iterator[Piece]:
    """By the first unit, and then what differs by the next."""
    if not (units and old and new):
        yield from (("del", old), ("ins", new))
        return
    before, after = units[0].findall(old), units[0].findall(new)
    head = _shared_length(before, after)
    tail = _shared_length(before[head:][::-1], after[head:][::-1])
    start, end = before[:head], before[len(before) - tail :]
    before, after = before[head : len(before) - tail], after[head : len(after) - tail]
    yield "same", "".join(start)
    for gone, added, kept in _edits(before, after, budget):
        yield from _compare(gone, added, units[1:], budget)
        yield "same", kept
    yield "same", "".join(end)


def _edits(old: list[str], new: list[str], budget: _Budget) -> Iterator[tuple[str, str, str]]:
    """What went, what came in its place, and what follows unchanged."""
    old_at = new_at = 0
    for a, b, size in _Matcher(old, new, budget).get_matching_blocks():
        kept = "".join(old[a : a + size])
        # A reworded phrase reads better whole than cut up at each space.
        if not kept.isspace():
            yield "".join(old[old_at:a]), "".join(new[new_at:b]), kept
            old_at, new_at = a + size, b + size


def _shared_length(old: list[str], new: list[str]) -> int:
    differing = (at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))


def _changed(kind: str, text: str) -> SafeString:
    return format_html("<{0}>{1}</{0}>", kind, spell_out_invisible(text).replace("\n", "↵\n"))


def _unchanged(text: str) -> str:
    if len(text) <= 3 * CONTEXT_LENGTH:
        return spell_out_invisible(text)
    return format_html(
        '{}…<span class="cs-unchanged">{}</span>…{}',
        spell_out_invisible(text[:CONTEXT_LENGTH]),
        _("%s characters are unchanged") % f"{len(text) - 2 * CONTEXT_LENGTH:,}",
        spell_out_invisible(text[-CONTEXT_LENGTH:]),
    )
