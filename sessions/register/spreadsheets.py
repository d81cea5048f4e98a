"""The register as CSV and XLSX. Whatever a cell holds, a spreadsheet must take it as text."""

import codecs
import csv
import re
import unicodedata
from collections.abc import Iterable, Iterator
from datetime import datetime, tzinfo
from itertools import chain, islice, zip_longest
from tempfile import TemporaryDirectory
from typing import IO

import xlsxwriter
from django.utils import timezone

from config.core import exact_json
from sessions.register.rows import Row, Signer

COLUMN_WIDTHS = {
    "idempotency_key": 38,
    "part": 7,
    "time": 26,
    "requester": 16,
    "agent": 20,
    "version": 10,
    "tool": 22,
    "arguments": 60,
    "mode": 9,
    "rule": 50,
    "signers": 60,
    "state": 11,
    "review": 11,
    "sent_at": 26,
    "result": 50,
    "explanation": 40,
    "outcome_recorded_by": 22,
    "run": 38,
}
ROWS_PER_SHEET = 1_048_575
"""Excel's limit, less the heading."""
CELL_LENGTH = 32_000
"""Excel's limit is 32,767, and it counts an emoji or a rare Chinese character as two."""

Cell = str | int

_FORMULA_MARKS = ("=", "+", "-", "@", "\N{MINUS SIGN}")
_NUMBER_OR_DATE = re.compile(r"[\d\s.,:/%()$€£¥-]+(e[+-]?\d+)?\s*", re.IGNORECASE)
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f]")


def write_csv(rows: Iterable[Row], file: IO[bytes]) -> None:
    # Without the byte-order mark, Excel reads the file in the computer's legacy encoding.
    writer = csv.writer(codecs.getwriter("utf-8-sig")(file), quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(COLUMN_WIDTHS)
    writer.writerows(
        [_kept_as_text(cell) if cell and isinstance(cell, str) else cell for cell in line]
        for line in _lines(rows)
    )


def _kept_as_text(text: str) -> str:
    """CSV has no types, so an apostrophe goes first. Taking one off gives the text back."""
    is_at_risk = text[0] in "'\t\r\n" or _starts_a_formula(text) or _NUMBER_OR_DATE.fullmatch(text)
    visible = _CONTROL.sub(lambda control: chr(0x2400 + ord(control[0])), text)
    return f"'{visible}" if is_at_risk else visible


def _starts_a_formula(text: str) -> bool:
    for character in text:
        if character.isprintable() and not character.isspace():
            return unicodedata.normalize("NFKC", character).startswith(_FORMULA_MARKS)
    return False


def write_xlsx(rows: Iterable[Row], file: IO[bytes]) -> None:
    lines = _lines(rows)
    # In a folder of its own, so that a failed export leaves none of the library's files behind.
    with TemporaryDirectory() as folder:
        options = {"constant_memory": True, "tmpdir": folder, "use_zip64": True}
        with xlsxwriter.Workbook(file, options) as book:
            _add_sheet(book, islice(lines, ROWS_PER_SHEET))
            for first in lines:
                _add_sheet(book, chain([first], islice(lines, ROWS_PER_SHEET - 1)))


def _add_sheet(book: xlsxwriter.Workbook, lines: Iterable[list[Cell]]) -> None:
    sheet = book.add_worksheet(f"Register {len(book.worksheets()) + 1}")
    heading = book.add_format({"bold": True, "bottom": 1})
    stays_text_when_edited = book.add_format({"quote_prefix": True})
    for column, (name, width) in enumerate(COLUMN_WIDTHS.items()):
        sheet.set_column(column, column, width)
        sheet.write_string(0, column, name, heading)
    number = 0
    for number, line in enumerate(lines, start=1):
        for column, cell in enumerate(line):
            if isinstance(cell, int):
                sheet.write_number(number, column, cell)
            elif cell:
                sheet.write_string(number, column, cell, stays_text_when_edited)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, number, len(COLUMN_WIDTHS) - 1)


def _lines(rows: Iterable[Row]) -> Iterator[list[Cell]]:
    """One line per write. Text too long for a cell goes on in further lines, its parts."""
    zone = timezone.get_current_timezone()
    for row in rows:
        key = str(row.idempotency_key)
        parts = zip_longest(*map(_pieces, _cells(row, zone)), fillvalue="")
        for number, cells in enumerate(parts, start=1):
            yield [key, number, *cells]


def _pieces(cell: Cell) -> list[Cell]:
    if isinstance(cell, int) or len(cell) <= CELL_LENGTH // 2:
        return [cell]
    length = CELL_LENGTH if max(cell) <= "\uffff" else CELL_LENGTH // 2
    return [cell[start : start + length] for start in range(0, len(cell), length)]


def _cells(row: Row, zone: tzinfo) -> list[Cell]:
    return [
        _moment(row.time, zone),
        row.requester,
        row.agent,
        row.version,
        row.tool,
        exact_json.dumps(row.arguments),
        row.mode,
        row.rule,
        "\n".join(_signature(signer, zone) for signer in row.signers),
        row.state,
        row.review,
        _moment(row.sent_at, zone),
        row.result,
        row.explanation,
        row.outcome_recorded_by or "",
        str(row.run),
    ]


def _signature(signer: Signer, zone: tzinfo) -> str:
    line = f"{signer.username} ({', '.join(signer.groups)}): {signer.decision}"
    # Quoted, so that a reason with a line break cannot pass for another person's signature.
    reason = f" {exact_json.dumps(signer.reason)}" if signer.reason else ""
    return f"{line} at {_moment(signer.time, zone)}{reason}"


def _moment(time: datetime | None, zone: tzinfo) -> str:
    return time.astimezone(zone).isoformat(timespec="seconds") if time else ""
