"""XLSX and XLS."""

import io
from datetime import datetime, time, timedelta
from zipfile import ZipFile

from python_calamine import (
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from agents.knowledge.reading.document import password_protected, storable
from agents.knowledge.reading.sheets import Fault, Merge, Number, Sheet, check_size, float_text
from agents.knowledge.reading.xlsx_details import WORKBOOK_PART, Details

__all__ = ["WORKBOOK_PART", "read_workbook"]


def read_workbook(data: bytes, package: ZipFile | None = None) -> list[Sheet]:
    """An XLSX file comes with its package."""
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    except PasswordError:
        raise password_protected() from None
    details = Details(package) if package else None
    sheets, cells = [], 0
    for about in workbook.sheets_metadata:
        if about.typ != SheetTypeEnum.WorkSheet:
            continue
        if details:
            details.check_extent(about.name)
        source = workbook.get_sheet_by_name(about.name, load_merged_cells=True)
        bottom, right = source.end or (0, 0)
        cells += (bottom + 1) * (right + 1)
        check_size(cells, right + 1)
        values = source.to_python(skip_empty_area=False, preserve_errors=True)
        sheet = Sheet(
            storable(about.name),
            [[_cell(value) for value in row] for row in values],
            [Merge(*start, *end) for start, end in source.merged_cell_ranges],
            is_hidden=about.visible != SheetVisibleEnum.Visible,
        )
        del values
        if details:
            details.add_to(sheet, about.name)
        sheets.append(sheet)
    return sheets


def _cell(value: object) -> str:
    if isinstance(value, str):
        return (storable(value) if "\0" in value else value).strip()
    if isinstance(value, float):
        return Number(float_text(value))
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int):
        return Number(value)
    if isinstance(value, CellError):
        return Fault(value.value)
    if isinstance(value, datetime) and value.time() == time.min:
        return str(value.date())
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        sign = "-" if value < timedelta() else ""
        return f"{sign}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value)
