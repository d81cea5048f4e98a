"""What a cell looks like on its own, for finding a sheet's layout, and how notes quote it."""

import re
from collections.abc import Iterable, Sequence

from agents.knowledge.reading.document import table_line
from agents.knowledge.reading.sheets import Fault, Row
from agents.knowledge.tables.amounts import read_amount
from agents.knowledge.tables.dates import SHORT_YEAR, read_moment
from config.core.text import cut_short, one_line

DASHES = {"-", "--", "\u2013", "\u2014"}
"""Accounts write a dash for nothing."""
_PLACEHOLDERS = {*DASHES, "na", "n/a", "n.a.", "null", "none", "nan", "tbd", "pending", "?", "/"}
_DIGIT = re.compile(r"\d")
_MAX_LISTED = 5


def is_figure(cell: str) -> bool:
    """A number or a date, or an error where one should be."""
    if isinstance(cell, Fault):
        return True
    if not _DIGIT.search(cell):
        return False
    return bool(read_amount(cell) or read_moment(cell) or SHORT_YEAR.fullmatch(cell))


def is_label(cell: str) -> bool:
    return bool(cell) and cell.lower() not in _PLACEHOLDERS and not is_figure(cell)


def filled(row: Row) -> int:
    return len(row) - row.count("")


def figure_columns(rows: Sequence[Row]) -> set[int]:
    """Those that hold mostly figures. The rows are of one length."""
    return {
        column
        for column, cells in enumerate(zip(*rows, strict=True))
        if sum(map(is_figure, cells)) > sum(map(is_label, cells))
    }


def quoted(text: str) -> str:
    return f"“{cut_short(one_line(text), 80)}”"


def quoted_row(row: Iterable[str]) -> str:
    return quoted(table_line(filter(None, row)))


def listed(cases: Sequence[tuple[int, str]]) -> str:
    """The first few, each as its row's number and its quoted text."""
    shown = ", ".join(f"{number} {text}" for number, text in cases[:_MAX_LISTED])
    return f"{shown} (+{len(cases) - _MAX_LISTED})" if len(cases) > _MAX_LISTED else shown
