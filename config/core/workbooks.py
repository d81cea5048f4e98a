"""Writing XLSX files in which text stays text and no figure is rounded."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime
from decimal import Decimal
from functools import cache
from itertools import chain, islice
from tempfile import TemporaryDirectory
from typing import IO, Any

XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
ROWS_PER_SHEET = 1_048_575
"""Excel's limit, less the heading."""
CELL_LENGTH = 32_000
"""Excel's limit is 32,767, and it counts an emoji or a rare Chinese character as two."""
EXACT_DIGITS = 15
"""A spreadsheet rounds a number with more, so that one is written as text."""
FIRST_DATE = date(1900, 3, 1)

Cell = str | int | Decimal | date | None
Heading = tuple[str, int]
"""A column's name and width."""


def pieces_of(cell: Cell) -> list[Cell]:
    """Text that is too long for one cell goes on in the lines below."""
    if not isinstance(cell, str) or len(cell) <= CELL_LENGTH // 2:
        return [cell]
    length = CELL_LENGTH if max(cell) <= "\uffff" else CELL_LENGTH // 2
    return [cell[start : start + length] for start in range(0, len(cell), length)]


def width_for(texts: Iterable[str | None]) -> int:
    return min(60, max(10, *(len(text or "") + 4 for text in texts)))


def write_workbook(
    file: IO[bytes], title: str, headings: Sequence[Heading], rows: Iterable[Sequence[Cell]]
) -> None:
    import xlsxwriter

    lines = iter(rows)
    # In a folder of its own, so that a failed export leaves none of the library's files behind.
    with TemporaryDirectory() as folder:
        options = {"constant_memory": True, "tmpdir": folder, "use_zip64": True}
        with xlsxwriter.Workbook(file, options) as book:
            _add_sheet(book, title, headings, islice(lines, ROWS_PER_SHEET))
            for first in lines:
                _add_sheet(book, title, headings, chain([first], islice(lines, ROWS_PER_SHEET - 1)))


def _add_sheet(
    book: Any, title: str, headings: Sequence[Heading], lines: Iterable[Sequence[Cell]]
) -> None:
    sheet = book.add_worksheet(f"{title} {len(book.worksheets()) + 1}")
    heading = book.add_format({"bold": True, "bottom": 1, "quote_prefix": True})
    stays_text_when_edited = book.add_format({"quote_prefix": True})
    shown_as = cache(lambda pattern: book.add_format({"num_format": pattern}))
    for column, (name, width) in enumerate(headings):
        sheet.set_column(column, column, width)
        sheet.write_string(0, column, name, heading)
    number = 0
    for number, line in enumerate(lines, start=1):
        for column, cell in enumerate(line):
            if isinstance(cell, int | Decimal):
                digits = f"{Decimal(cell):f}"
                if pattern := _number_pattern(digits):
                    sheet.write_number(number, column, cell, shown_as(pattern))
                else:
                    sheet.write_string(number, column, digits, stays_text_when_edited)
            elif isinstance(cell, date) and (pattern := _date_pattern(cell)):
                sheet.write_datetime(number, column, cell, shown_as(pattern))
            elif cell:
                sheet.write_string(number, column, str(cell), stays_text_when_edited)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, number, len(headings) - 1)


def _number_pattern(digits: str) -> str | None:
    whole, _point, fraction = digits.lstrip("-").partition(".")
    if not whole.isdigit() or len((whole + fraction.rstrip("0")).lstrip("0")) > EXACT_DIGITS:
        return None
    return f"0.{'0' * min(len(fraction), 30)}" if fraction else "0"


def _date_pattern(moment: date) -> str | None:
    """None for what a spreadsheet's dates cannot hold."""
    if moment.toordinal() < FIRST_DATE.toordinal():
        return None
    if isinstance(moment, datetime):
        return None if moment.tzinfo or moment.microsecond else "yyyy-mm-dd hh:mm:ss"
    return "yyyy-mm-dd"
