"""A sheet as every spreadsheet format gives it: rows of trimmed text, with "" for an empty cell."""

from dataclasses import dataclass, field
from decimal import Decimal
from typing import NamedTuple

from django.utils.translation import gettext as _

from agents.knowledge.reading.document import Unreadable

MAX_CELLS = 10_000_000
MAX_COLUMNS = 1000


class Number(str):
    """A cell that the workbook stores as a number, so its point is a decimal point."""

    __slots__ = ()


class Fault(str):
    """An error such as #DIV/0!, or a formula that was saved without its result."""

    __slots__ = ()


class Merge(NamedTuple):
    """Counted from zero, ends included."""

    top: int
    left: int
    bottom: int
    right: int


Row = list[str]


@dataclass
class Sheet:
    name: str
    rows: list[Row]
    """From row 1 and column A. They may differ in length."""
    merges: list[Merge] = field(default_factory=list)
    is_hidden: bool = False
    has_hidden_rows: bool = False
    delimiter: str = ""


def float_text(value: float) -> str:
    """At the 15 significant digits that a spreadsheet shows, and with no exponent."""
    text = f"{value + 0.0:.15g}"  # Adding zero turns -0 into 0.
    return f"{Decimal(text):f}" if "e" in text else text


def column_letters(index: int) -> str:
    before, last = divmod(index, 26)
    return (column_letters(before - 1) if before else "") + chr(ord("A") + last)


def check_size(cells: int, columns: int) -> None:
    if cells > MAX_CELLS or columns > MAX_COLUMNS:
        message = _(
            "This file spans more than %(cells)s cells or %(columns)d columns. "
            "Delete stray cells far from the table, or split the file."
        )
        raise Unreadable(message % {"cells": f"{MAX_CELLS:,}", "columns": MAX_COLUMNS})
