"""Where a table's headings are, under whatever titles and notes stand above them."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice

from agents.knowledge.reading.sheets import Merge, Row, Sheet
from agents.knowledge.tables.amounts import read_amount
from agents.knowledge.tables.cells import figure_columns, filled, is_figure, is_label

_SEARCHED_ROWS = 200
_SAMPLE_ROWS = 10
_STEP = re.compile(r"[0-9]{1,6}")
_YEAR = re.compile(r"(?:19|20)\d\d")


@dataclass(frozen=True)
class Header:
    rows: range
    """Empty, at the first row of data, if the table has no headings."""
    headings: list[str]


def find_header(sheet: Sheet) -> Header:
    """The sheet has something in it, and its rows are of one length."""
    rows = sheet.rows
    used = list(islice((index for index, row in enumerate(rows) if any(row)), _SEARCHED_ROWS))
    width = _usual_width([filled(rows[index]) for index in used])
    wide = [index for index in used if filled(rows[index]) >= max(min(2, width), 0.6 * width)]
    best: int | None = None
    data: list[int] = []
    for index in wide:
        row = rows[index]
        if best is None and _has_figures_as_headings(row, rows_below(rows, index)):
            best = index
        elif any(map(is_figure, row)):
            # A line such as "Account | 4711" above the table is narrower than the table.
            if filled(row) >= width:
                data.append(index)
                if best is not None or len(data) > 2:
                    break
        elif best is None or _is_better(rows, index, than=best):
            best = index
    if best is None or (data and best > data[-1] and not rows_below(rows, best)):
        return Header(range(wide[0], wide[0]), [""] * len(rows[0]))
    smaller = (index for index in used if index < best and _heads_table(rows, index, best))
    return header_at(sheet, next(smaller, best))


def header_at(sheet: Sheet, index: int, *, floor: int = 0) -> Header:
    """With the row above or below, from the floor on, where headings take two rows."""
    rows = sheet.rows
    if index + 1 < len(rows) and _are_stacked(sheet, index):
        top = index
    elif index > floor and _are_stacked(sheet, index - 1):
        top = index - 1
    else:
        return Header(range(index, index + 1), rows[index])
    upper = _spread(rows[top], rows[top + 1], _merges_from(sheet, top))
    pairs = zip(upper, rows[top + 1], strict=True)
    return Header(range(top, top + 2), [_joined(*pair) for pair in pairs])


def rows_below(rows: list[Row], index: int) -> list[Row]:
    return list(islice(filter(any, rows[index + 1 : index + 4 * _SAMPLE_ROWS]), _SAMPLE_ROWS))


def _joined(upper: str, lower: str) -> str:
    return upper if lower in upper.split() else f"{upper} {lower}".strip()


def _usual_width(counts: list[int]) -> int:
    """The number of filled cells in the rows that hold most of the cells."""
    rows = Counter(count for count in counts if count > 1)
    return max(rows, key=lambda count: (count * rows[count], count), default=1)


def _has_figures_as_headings(row: Row, below: list[Row]) -> bool:
    """As in "Account | 2025 | 2026", or a rate card's "Weight | 1 | 2 | 3"."""
    figures = [column for column, cell in enumerate(row) if is_figure(cell)]
    if not (figures and below) or not any(map(is_figure, below[0])):
        return False
    if any(cell.endswith((":", "\uff1a")) for cell in row):
        return False
    if any(
        is_label(cell) and all(is_figure(each[column]) for each in below[:3])
        for column, cell in enumerate(row)
    ):
        return True

    # Weight bands or quantities: whole numbers that rise, over prices that are not whole.
    steps = [int(row[column]) for column in figures if _STEP.fullmatch(row[column])]
    prices = [each[column] for each in below for column in figures]
    if len(steps) == len(figures) > 1 and steps == sorted(set(steps)) and is_label(row[0]):
        whole = sum(map(str.isdigit, prices))
        if whole * 2 < len(prices) and all(map(read_amount, prices)):
            return True

    def is_period(cell: str) -> bool:
        return is_figure(cell) and bool(_YEAR.fullmatch(cell) or not read_amount(cell))

    return len(figures) > 1 and all(
        is_period(row[column]) and not is_period(below[0][column]) for column in figures
    )


def _is_better(rows: list[Row], index: int, *, than: int) -> bool:
    """Whether the earlier row of words was only a line such as "Customer | Acme"."""
    more = filled(rows[index]) - filled(rows[than])
    is_set_apart = not any(rows[index - 1])
    if any(cell.endswith((":", "\uff1a")) for cell in rows[than]) and more >= 0:
        return is_set_apart or more > 0
    figures = figure_columns(rows_below(rows, index))
    heads_figures = bool(figures) and all(is_label(rows[index][column]) for column in figures)
    if more > 0:
        return heads_figures or (is_set_apart and not figures)
    return more == 0 and heads_figures and is_set_apart


def _heads_table(rows: list[Row], index: int, end: int) -> bool:
    """Whether a narrower table, with amounts of its own, stands apart above the main one."""
    row, body = rows[index], rows[index + 1 : index + 3]
    return (
        filled(row) > 1
        and not all(map(any, rows[index + 3 : end]))
        and all(is_label(cell) and not cell.endswith((":", "\uff1a")) for cell in row if cell)
        and all(filled(each) == filled(row) and any(map(read_amount, each)) for each in body)
    )


def _merges_from(sheet: Sheet, top: int) -> list[Merge]:
    return [merge for merge in sheet.merges if merge.top == top]


def _are_stacked(sheet: Sheet, top: int) -> bool:
    upper, lower = sheet.rows[top : top + 2]
    if filled(upper) < 2 and upper[0]:
        return False  # A title.
    if not (any(upper) and any(lower)) or upper == lower:
        return False
    merges = _merges_from(sheet, top)
    if any(merge.bottom == top + 1 for merge in merges):
        return True
    if not all(map(is_label, filter(None, lower))):
        return False
    below = rows_below(sheet.rows, top + 1)
    over_figures = [column for column in figure_columns(below) if lower[column]]
    if any(filled(lower[merge.left : merge.right + 1]) > 1 for merge in merges):
        return bool(over_figures)
    first = next(column for column, cell in enumerate(upper) if cell)
    return bool(over_figures) and not lower[first] and any(row[first] for row in below)


def _spread(upper: Row, lower: Row, merges: list[Merge]) -> Row:
    """A heading over a group of columns belongs to each. A CSV file shows that only by gaps."""
    spread = list(upper)
    for merge in merges:
        for column in range(merge.left + 1, min(merge.right + 1, len(upper))):
            spread[column] = upper[merge.left]
    if not merges:
        for column in range(1, len(upper)):
            if not upper[column] and lower[column] and lower[column - 1]:
                spread[column] = spread[column - 1]
    return spread
