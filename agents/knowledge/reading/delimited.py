"""CSV and its relatives."""

import csv
import io
import re
from collections import Counter
from itertools import islice
from typing import NamedTuple

from django.utils.translation import gettext as _

from agents.knowledge.reading.document import Unreadable
from agents.knowledge.reading.sheets import Row, Sheet, check_size

_DELIMITERS = "\t;|,"
"""The comma is last because it also stands inside numbers: the first wins a tie."""
_NO_DELIMITER = "\x1f"
_SAMPLE_ROWS = 300
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
_COMMA_NUMBER = re.compile(r"-?\d[\d.]*(,\d+)*(\.\d+)?")

csv.field_size_limit(2**31 - 1)


class _Shape(NamedTuple):
    """The most common number of cells, and how many rows have it."""

    cells: int
    rows: int


def read_sheet(text: str) -> Sheet:
    if declared := _DECLARED.match(text):
        delimiter, text = declared[1], text[declared.end() :]
    else:
        delimiter = _delimiter(text)
    lines = io.StringIO(text).readlines()
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows: list[Row] = []
    start = 0
    for record in reader:
        if reader.line_num - start > 1:
            _check_quotes(lines[start : reader.line_num], delimiter, line=start + 1)
        start = reader.line_num
        rows.append([cell.strip() for cell in record])
    width = max(map(len, rows), default=0)
    check_size(len(rows) * width, width)
    if '="' in text:
        rows = [[_unwrapped(cell) for cell in row] for row in rows]
    return Sheet("", rows, delimiter=delimiter)


def is_tabular(text: str) -> bool:
    """For a file whose name does not say that it is a table."""
    if text.lstrip().startswith(("{", "[", "<")):
        return False
    delimiter = _delimiter(text)
    rows = _sample(text, delimiter)
    is_prose = delimiter == "," and text.count(", ") * 2 > text.count(",")
    return not is_prose and _shape(rows).rows >= max(3, 0.8 * len(rows))


def _delimiter(text: str) -> str:
    samples = {each: _sample(text, each) for each in _DELIMITERS}
    shapes = {each: _shape(rows) for each, rows in samples.items()}
    most = max(shape.rows for shape in shapes.values())
    # Titles and amounts hold commas too, so the comma must do clearly better to win.
    best = next(each for each in _DELIMITERS if shapes[each].rows >= 0.8 * most)
    comma, other = shapes[","], shapes[best]
    if comma.rows > other.rows and (comma.cells > other.cells or comma.rows == len(samples[","])):
        best = ","
    heading, *lines = text[:10_000].strip().split("\n")
    is_one_column = best not in heading and all(map(_COMMA_NUMBER.fullmatch, filter(None, lines)))
    return _NO_DELIMITER if is_one_column or not most else best


def _sample(text: str, delimiter: str) -> list[Row]:
    reader = csv.reader(io.StringIO(text[:500_000]), delimiter=delimiter, skipinitialspace=True)
    return list(islice(filter(any, reader), _SAMPLE_ROWS))


def _shape(rows: list[Row]) -> _Shape:
    counts = Counter(len(row) for row in rows if len(row) > 1)
    return _Shape(*counts.most_common(1)[0]) if counts else _Shape(1, 0)


def _check_quotes(lines: list[str], delimiter: str, *, line: int) -> None:
    """A quotation mark that is never closed would swallow the rows after it."""
    padding = re.compile(f'" +(?={re.escape(delimiter)}|$)')
    tight = [padding.sub('"', each) for each in lines]
    try:
        list(csv.reader(tight, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        message = _("Line %d opens a quotation mark that is not closed. Close or remove it.")
        raise Unreadable(message % line) from None


def _unwrapped(cell: str) -> str:
    """Exports write ="00420" to keep a spreadsheet from dropping the zeros."""
    is_wrapped = cell.startswith('="') and cell.endswith('"') and cell.count('"') == 2
    return cell[2:-1].strip() if is_wrapped else cell
