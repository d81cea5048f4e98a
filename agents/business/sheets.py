"""A spreadsheet's rows as values. Cells stay text, so 00420 keeps its zeros.

`read_rows` runs in the isolated process, which has no database.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from django.utils.translation import gettext as _

from agents.knowledge.reading.document import Unreadable
from agents.knowledge.reading.formats import File
from agents.knowledge.reading.sheets import Fault, Number, Row, Sheet
from agents.knowledge.tables.cells import quoted, quoted_row

_SEARCHED_ROWS = 200
_USUAL = {"code": ("code", "id"), "label": ("label", "name"), "active": ("active",)}
_ROUNDED = re.compile(r"[0-9][.,][0-9]+E\+[0-9]+", re.IGNORECASE)
_SUM = re.compile(r"(?:grand |sub-?)?totals?:?|合计|总计", re.IGNORECASE)
_EXACT_DIGITS = 15


@dataclass(frozen=True)
class Columns:
    """Headings, and the sheet's name. Empty ones are looked for."""

    code: str = ""
    label: str = ""
    active: str = ""
    sheet: str = ""


class SheetRow(NamedTuple):
    number: int
    code: str
    label: str | None
    active: str | None
    problem: str


def read_rows(file: File, columns: Columns) -> list[SheetRow]:
    from agents.knowledge.reading.readers import read_sheets  # Slow to import.

    sheets = [sheet for sheet in read_sheets(file) if any(map(any, sheet.rows))]
    if not sheets:
        raise Unreadable(_("This is no spreadsheet, or an empty one. Use XLSX, XLS or CSV."))
    sheet, top = _find_table(sheets, columns)
    return list(_rows(sheet, top, columns))


def _plain(heading: str) -> str:
    return " ".join(heading.replace("_", " ").casefold().split())


def _names(columns: Columns, part: str) -> tuple[str, ...]:
    chosen = getattr(columns, part)
    return (_plain(chosen),) if chosen else _USUAL[part]


def _find_table(sheets: list[Sheet], columns: Columns) -> tuple[Sheet, int]:
    if columns.sheet:
        sheets = [sheet for sheet in sheets if _plain(sheet.name) == _plain(columns.sheet)]
        if not sheets:
            raise Unreadable(_("There is no sheet %s with anything in it.") % quoted(columns.sheet))
    else:
        sheets = [sheet for sheet in sheets if not sheet.is_hidden] or sheets
    found = [(s, top) for s in sheets if (top := _heading_row(s, columns)) is not None]
    if not found:
        widest = max(sheets[0].rows[:_SEARCHED_ROWS], key=lambda row: sum(map(bool, row)))
        parts = {"heading": quoted(columns.code or "Code"), "row": quoted_row(widest)}
        message = _("No column is headed %(heading)s. Name the column of the codes, from: %(row)s.")
        raise Unreadable(message % parts)
    if len(found) > 1:
        names = ", ".join(quoted(sheet.name) for sheet, _top in found[:10])
        raise Unreadable(_("Several sheets have codes: %s. Name the one to import.") % names)
    return found[0]


def _heading_row(sheet: Sheet, columns: Columns) -> int | None:
    """The first that has the code's heading and most others. A title may hold "Code" too."""
    wanted = [set(_names(columns, part)) for part in _USUAL]
    best, most = None, 0
    for index, row in enumerate(sheet.rows[:_SEARCHED_ROWS]):
        has = [not names.isdisjoint(map(_plain, row)) for names in wanted]
        if has[0] and sum(has) > most:
            best, most = index, sum(has)
    return best


def _column(headings: Row, columns: Columns, part: str) -> int | None:
    plain = list(map(_plain, headings))
    for name in _names(columns, part):
        if plain.count(name) > 1:
            raise Unreadable(_("Two columns are headed %s. Rename one.") % quoted(name))
        if name in plain:
            return plain.index(name)
    if chosen := getattr(columns, part):
        parts = {"heading": quoted(chosen), "row": quoted_row(headings)}
        raise Unreadable(_("No column is headed %(heading)s. The headings are: %(row)s.") % parts)
    return None


def _rows(sheet: Sheet, top: int, columns: Columns) -> Iterator[SheetRow]:
    headings = sheet.rows[top]
    places = [_column(headings, columns, part) for part in _USUAL]
    width = max(index for index, heading in enumerate(headings, start=1) if heading)
    for number, row in islice(enumerate(sheet.rows, start=1), top + 1, None):
        if not any(row) or row == headings:  # Printed reports repeat their headings.
            continue
        cells = [None if at is None else row[at] if at < len(row) else "" for at in places]
        problem = _problem(cells)
        if sheet.delimiter and any(row[width:]):
            problem = _("It has more cells than there are headings. Put its text in quotes.")
        code, label, active = (None if cell is None else str(cell) for cell in cells)
        yield SheetRow(number, code or "", label, active, problem)


def _problem(cells: list[str | None]) -> str:
    code, label = cells[0] or "", cells[1]
    if fault := next((cell for cell in cells if isinstance(cell, Fault)), None):
        return _("It holds the error %s.") % fault
    if _ROUNDED.fullmatch(code) or (isinstance(code, Number) and len(code) > _EXACT_DIGITS):
        return _("The spreadsheet has rounded the code %s. Format the column as text.") % code
    if _SUM.fullmatch(code):
        return _("%s is a total, not a value. Delete the row.") % quoted(code)
    if code and label == "":
        return _("%s has no label. If the row is a note, delete it.") % quoted(code)
    return ""
