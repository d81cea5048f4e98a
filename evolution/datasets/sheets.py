"""A spreadsheet's rows by their headings. It runs in the isolated process, with no database."""

import re
from typing import NamedTuple

from django.utils.translation import gettext as _

from agents.knowledge.reading.document import Unreadable
from agents.knowledge.reading.formats import File
from agents.knowledge.reading.sheets import Row, Sheet, column_letters
from agents.knowledge.tables.cells import quoted

SINGLE = (
    "input",
    "expected",
    "tier",
    "skill",
    "intent",
    "number",
    "tolerance",
    "tool_called",
    "tool_arguments",
    "json_schema",
)
REPEATABLE = ("contains", "tool_not_called", "approval_requested")
IGNORED = ("id", "note", "notes", "comment")
_SEARCHED_ROWS = 200


class Table(NamedTuple):
    columns: list[str]
    """Empty for a column with no heading."""
    rows: list[tuple[int, Row]]
    """With their numbers in the sheet."""
    delimiter: str


def read_table(file: File, max_rows: int, is_named_workbook: bool) -> Table:
    from agents.knowledge.reading.readers import read_sheets  # Slow to import.

    sheets = [sheet for sheet in read_sheets(file) if not sheet.is_hidden]
    found = [(sheet, top) for sheet in sheets if (top := _heading_row(sheet)) is not None]
    if not sheets:
        raise Unreadable(_("This file holds no sheet. Use CSV, XLSX or JSON Lines (.jsonl)."))
    if not found and is_named_workbook and file.text:
        message = _("This is no Excel workbook: it is damaged, or only named so. Save it again.")
        raise Unreadable(message)
    if not found:
        raise Unreadable(_("No column is headed “input”. Use CSV, XLSX or JSON Lines (.jsonl)."))
    if len(found) > 1:
        names = ", ".join(quoted(sheet.name) for sheet, _top in found[:10])
        raise Unreadable(_("Several sheets have cases: %s. Import one at a time.") % names)
    sheet, top = found[0]
    _fill_merged(sheet, top)
    headings = sheet.rows[top]
    below = enumerate(sheet.rows[top + 1 :], start=top + 2)
    rows = [(number, row) for number, row in below if any(row) and row != headings]
    return Table(_columns(headings, top + 1), rows[:max_rows], sheet.delimiter)


def _name(heading: str) -> str:
    """A second column of a kind is headed "contains" again, or "Contains 2"."""
    return "_".join(re.split(r"[\s_-]+", heading.casefold().rstrip("0123456789 _.:*")))


def _heading_row(sheet: Sheet) -> int | None:
    named = (set(map(_name, row)) for row in sheet.rows[:_SEARCHED_ROWS])
    return next((index for index, names in enumerate(named) if "input" in names), None)


def _fill_merged(sheet: Sheet, top: int) -> None:
    """A cell that is merged downwards, such as a tier, counts for each of its rows."""
    for merge in sheet.merges:
        if top < merge.top < len(sheet.rows) and merge.left < len(sheet.rows[merge.top]):
            for row in filter(any, sheet.rows[merge.top + 1 : merge.bottom + 1]):
                row += [""] * (merge.left + 1 - len(row))
                row[merge.left] = sheet.rows[merge.top][merge.left]


def _columns(headings: Row, number: int) -> list[str]:
    names = list(map(_name, headings))
    for index, (name, heading) in enumerate(zip(names, headings, strict=True)):
        parts = {"row": number, "column": column_letters(index), "heading": quoted(heading)}
        if heading and name not in (*SINGLE, *REPEATABLE, *IGNORED):
            message = _(
                "Row %(row)d, column %(column)s: %(heading)s is no heading of a case. "
                "Head it “notes” to leave it out, or use one of: %(known)s."
            )
            raise Unreadable(message % (parts | {"known": ", ".join((*SINGLE, *REPEATABLE))}))
        if name in SINGLE and name in names[:index]:
            message = _("Row %(row)d, column %(column)s: an earlier column is %(heading)s too.")
            raise Unreadable(message % parts)
    return names
