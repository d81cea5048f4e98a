"""Writing CSV files. Whatever a text cell holds, a spreadsheet must take it as text."""

import codecs
import csv
import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import IO

from config.core.workbooks import Cell

_FORMULA_MARKS = ("=", "+", "-", "@", "\N{MINUS SIGN}")
_NUMBER_OR_DATE = re.compile(r"[\d\s.,:/%()$€£¥-]+(e[+-]?\d+)?\s*", re.IGNORECASE)
_SHORT_WHOLE = re.compile(r"[1-9][0-9]{0,10}")
"""A spreadsheet shows and saves such a number as it is. It shortens longer ones."""
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f]")


def write_csv_lines(file: IO[bytes], headings: list[str], lines: Iterable[Sequence[Cell]]) -> None:
    # Without the byte-order mark, Excel reads the file in the computer's legacy encoding.
    writer = csv.writer(codecs.getwriter("utf-8-sig")(file), quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows(
        [_kept_as_text(cell) if cell and isinstance(cell, str) else cell for cell in line]
        for line in chain([headings], lines)
    )


def _kept_as_text(text: str) -> str:
    """CSV has no types, so an apostrophe goes first. Taking one off gives the text back."""
    if _SHORT_WHOLE.fullmatch(text):
        return text
    is_at_risk = text[0] in "'\t\r\n" or _starts_a_formula(text) or _NUMBER_OR_DATE.fullmatch(text)
    visible = _CONTROL.sub(lambda control: chr(0x2400 + ord(control[0])), text)
    return f"'{visible}" if is_at_risk else visible


def _starts_a_formula(text: str) -> bool:
    for character in text:
        if character.isprintable() and not character.isspace():
            return unicodedata.normalize("NFKC", character).startswith(_FORMULA_MARKS)
    return False
