"""Splits a sheet into tables, and their rows into data and everything else."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from django.utils.translation import gettext as _

from agents.knowledge.reading.document import Unreadable
from agents.knowledge.reading.sheets import Row, Sheet
from agents.knowledge.tables.amounts import read_amount
from agents.knowledge.tables.cells import (
    figure_columns,
    filled,
    is_figure,
    is_label,
    listed,
    quoted,
    quoted_row,
)
from agents.knowledge.tables.columns import names_group
from agents.knowledge.tables.headers import Header, find_header, header_at, rows_below

_SPLIT_NUMBER = re.compile(r"\d\n\d{2,3}(?:\.\d+)?(?:\n|$)")


@dataclass
class Block:
    headings: list[str]
    rows: dict[int, Row] = field(default_factory=dict)
    """By the number that a spreadsheet shows."""
    notes: list[str] = field(default_factory=list)


def find_blocks(sheet: Sheet) -> Iterator[Block]:
    if not any(map(any, sheet.rows)):
        return
    lengths = [len(row) for row in sheet.rows]
    width = max(lengths)
    for row in sheet.rows:
        row.extend([""] * (width - len(row)))
    header: Header | None = find_header(sheet)
    start = 0
    while header:
        block, following, start = _read_block(sheet, header, start)
        if block.rows:
            if sheet.delimiter:
                _check_lengths(block, header, lengths, sheet.delimiter)
            _fill_merged_labels(sheet, block)
        yield block
        header = following


def _read_block(sheet: Sheet, header: Header, start: int) -> tuple[Block, Header | None, int]:
    """Gives the next table's header too, and the row where its titles start."""
    rows, block = sheet.rows, Block(header.headings)
    figures = figure_columns(rows_below(rows, header.rows.stop - 1))
    titles = [index for index in range(start, header.rows.start) if any(rows[index])]
    header_rows = [rows[index] for index in header.rows]
    title_rows = [rows[index] for index in titles]
    width = filled(header.headings) or filled(rows[header.rows.start])
    repeats: list[int] = []
    remarks: list[int] = []
    following, end = None, header.rows.stop
    for index in range(header.rows.stop, len(rows)):
        row = rows[index]
        if not any(row):
            continue
        is_set_apart = end < index  # Empty rows or remarks stand between it and the data.
        if row in header_rows:
            repeats.append(index)
        elif (
            block.rows
            and is_set_apart
            and (_starts_table(rows, index, figures, width) or _renames(rows, index, header_rows))
        ):
            following = header_at(sheet, index, floor=end)
            remarks = [each for each in remarks if each < end]
            break
        elif row in title_rows or (
            filled(row) < width and _is_remark(rows, index, figures, width, is_set_apart, header)
        ):
            remarks.append(index)
        else:
            block.rows[index + 1] = row
            end = index + 1

    if not header.rows:
        block.notes.append(
            _("No headings were found, so row %d is data. If it is not, add a row of headings.")
            % (header.rows.start + 1)
        )
    for message, indexes in (
        (_("Rows above the headings are left out: %s."), titles),
        (_("Repeated headings are left out, and the rows below them kept: %s."), repeats),
        (_("Rows that hold only a caption or remark are left out: %s."), remarks),
    ):
        if indexes:
            block.notes.append(message % listed([(i + 1, quoted_row(rows[i])) for i in indexes]))
    if following:
        message = _("Another table starts at row %d. Its rows are not in this one.")
        block.notes.append(message % (following.rows.start + 1))
    return block, following, end


def _starts_table(rows: list[Row], index: int, figures: set[int], width: int) -> bool:
    row = rows[index]
    if filled(row) < 2 or not all(map(is_label, filter(None, row))):
        return False
    below = rows_below(rows, index)
    if not below or not any(is_figure(cell) and row[at] for at, cell in enumerate(below[0])):
        return False
    # One word in a column of amounts is a bad cell; words in all of them are headings.
    replaced = sum(bool(row[column]) for column in figures)
    has_own_shape = filled(row) != width and filled(row) >= filled(below[0])
    return has_own_shape or (replaced >= max(2, len(figures)))


def _renames(rows: list[Row], index: int, header_rows: list[Row]) -> bool:
    """The same lower headings under other upper ones, such as another year's."""
    return (
        len(header_rows) == 2
        and rows[index + 1 : index + 2] == header_rows[1:]
        and filled(rows[index]) == filled(header_rows[0])
    )


def _is_remark(
    rows: list[Row], index: int, figures: set[int], width: int, is_set_apart: bool, header: Header
) -> bool:
    row = rows[index]
    if filled(row) > 2 or not all(map(is_label, filter(None, row))):
        return False
    if filled(row) == 2:
        below = rows_below(rows, index)
        is_over_headings = bool(header.rows) and below[:1] == [rows[header.rows.start]]
        return is_set_apart and bool(figures) and (is_over_headings or not below)
    first = next((column for column, heading in enumerate(header.headings) if heading), 0)
    if not any(row[: first + 1]):
        return False
    return is_set_apart or first in figures or (width > 2 and bool(figures))


def _check_lengths(block: Block, header: Header, lengths: list[int], delimiter: str) -> None:
    """A delimiter inside a value, as in 1,200.50 with no quotes, moves every cell after it."""
    usual = Counter(lengths[number - 1] for number in block.rows).most_common(1)[0][0]
    expected = max((lengths[index] for index in header.rows), default=usual)
    for number, row in block.rows.items():
        length = lengths[number - 1]
        if length > expected and (
            any(row[expected:])
            or (length > usual and delimiter == "," and _SPLIT_NUMBER.search("\n".join(row)))
        ):
            message = _(
                "Row %(row)d has %(found)d cells where the table has %(expected)d: %(text)s. "
                "Put quotes around values that contain “%(delimiter)s”, or add the missing heading."
            )
            facts = {"row": number, "found": length, "expected": expected, "delimiter": delimiter}
            raise Unreadable(message % {**facts, "text": quoted_row(row)})
    last = next(reversed(block.rows))
    if lengths[last - 1] < min(usual, expected):
        message = _("The last row, %d, has fewer cells than the others. The file may be cut short.")
        block.notes.append(message % last)


def _fill_merged_labels(sheet: Sheet, block: Block) -> None:
    """A label merged down several rows belongs to each. An amount would be counted again."""
    counted_once = []
    for merge in sheet.merges:
        first = block.rows.get(merge.top + 1)
        if not first or merge.left >= len(first) or merge.bottom == merge.top:
            continue
        cell = first[merge.left]
        is_code = cell.isdigit() and names_group(block.headings[merge.left], merge.left)
        if read_amount(cell) and not is_code:
            counted_once.append((merge.top + 1, quoted(cell)))
            continue
        for number in range(merge.top + 2, min(merge.bottom + 1, len(sheet.rows)) + 1):
            if (row := block.rows.get(number)) and not row[merge.left]:
                row[merge.left] = cell
    if counted_once:
        message = _("A number merged down several rows stands only in the first of them: %s.")
        block.notes.append(message % listed(counted_once))
