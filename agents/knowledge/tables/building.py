"""From sheets to stored tables. Runs in the isolated process, in a folder of its own."""

import csv
from pathlib import Path, PurePath

import duckdb
from django.utils.translation import gettext as _

from agents.knowledge.reading.document import Unreadable
from agents.knowledge.reading.formats import File
from agents.knowledge.reading.readers import read_sheets
from agents.knowledge.reading.sheets import Sheet, column_letters
from agents.knowledge.tables.columns import TypedColumn, type_columns
from agents.knowledge.tables.layout import Block, find_blocks
from agents.knowledge.tables.names import sql_name
from agents.knowledge.tables.prepared import ROW_COLUMN, WRITTEN, Column, PreparedTable
from agents.knowledge.tables.totals import set_totals_aside

MAX_TABLES = 200


def build_tables(file: File, file_name: str) -> list[PreparedTable]:
    """A table is named after its file and, if several sheets have one, its sheet."""
    found = [(sheet, block) for sheet in read_sheets(file) for block in _largest_first(sheet)]
    # Headings with no rows are a statement for a quiet month; a lone line is a cover sheet.
    found = [(s, block) for s, block in found if block.rows or sum(map(bool, block.headings)) > 1]
    if len(found) > MAX_TABLES:
        raise Unreadable(_("This file has more than %d tables. Split it up.") % MAX_TABLES)
    has_several_sheets = len({sheet.name for sheet, _block in found}) > 1
    stem = PurePath(file_name).stem
    tables: dict[str, PreparedTable] = {}
    with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as database:
        for sheet, block in found:
            name = sql_name(f"{stem[:28]} {sheet.name}" if has_several_sheets else stem, tables)
            tables[name] = _build_table(database, name, sheet, block)
    return list(tables.values())


def _largest_first(sheet: Sheet) -> list[Block]:
    """The main table gets the plain name, even under a summary."""
    return sorted(find_blocks(sheet), key=lambda block: -len(block.rows))


def _build_table(
    database: duckdb.DuckDBPyConnection, name: str, sheet: Sheet, block: Block
) -> PreparedTable:
    set_totals_aside(block)
    numbers = list(block.rows)
    by_column = list(zip(*block.rows.values(), strict=True)) or [()] * len(block.headings)
    typed: list[TypedColumn] = []
    headings = {ROW_COLUMN: ""}
    for index, (heading, cells) in enumerate(zip(block.headings, by_column, strict=True)):
        if heading or any(cells):
            fallback = f"column_{column_letters(index).lower()}"
            typed.append(
                TypedColumn(sql_name(heading, headings, fallback=fallback), cells, numbers)
            )
            headings[typed[-1].name] = str(heading)
    type_columns(typed)

    notes = [*block.notes, *(note for column in typed for note in column.notes)]
    if not numbers:
        notes.append(_("This table has headings but no rows."))
    if sheet.is_hidden:
        notes.append(_("This sheet is hidden in the workbook."))
    if sheet.has_hidden_rows:
        notes.append(_("Rows that are hidden or filtered out in the workbook are included."))
    typed.append(TypedColumn(ROW_COLUMN, [str(number) for number in numbers], numbers, "BIGINT"))
    columns = [Column(column.name, column.type, headings[column.name]) for column in typed]
    typed += [TypedColumn(WRITTEN + c.name, c.written, numbers) for c in typed if c.written]
    return PreparedTable(name, columns, len(numbers), notes, _parquet(database, typed), sheet.name)


def _parquet(database: duckdb.DuckDBPyConnection, columns: list[TypedColumn]) -> bytes:
    """By way of a CSV file, which DuckDB loads far faster than rows from Python."""
    with Path("table.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(column.name for column in columns)
        writer.writerows(zip(*(column.cells for column in columns), strict=True))
    longest_line = sum(4 * max(map(len, each.cells), default=0) + 256 for each in columns)
    database.execute(
        """
        COPY (
            FROM read_csv(
                'table.csv', columns = $columns, max_line_size = $longest_line, header = true,
                auto_detect = false, delim = ',', quote = '"', escape = '"', new_line = '\\r\\n'
            )
        ) TO 'table.parquet' (COMPRESSION zstd)
        """,
        {
            "columns": {column.name: column.type for column in columns},
            "longest_line": max(longest_line, 2_000_000),
        },
    )
    return Path("table.parquet").read_bytes()
