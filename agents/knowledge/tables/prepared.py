from dataclasses import dataclass

ROW_COLUMN = "source_row"
"""The last column of every table: the row's number as a spreadsheet shows it."""
WRITTEN = "written:"
"""Before a column's name, a hidden column: the text of each cell that typing has respelt."""


@dataclass(frozen=True)
class Column:
    name: str
    """Needs no quotes in SQL."""
    type: str
    """VARCHAR, DECIMAL(38,n), DATE, TIMESTAMP or, for the row's number, BIGINT."""
    heading: str
    """As the file has it."""


@dataclass(frozen=True)
class PreparedTable:
    name: str
    """Needs no quotes in SQL, and is unique within its file."""
    columns: list[Column]
    row_count: int
    notes: list[str]
    """What was left out or is ambiguous. Whoever queries the table must be shown these."""
    content: bytes
    """Parquet, to be stored as a blob."""
    sheet: str = ""
    """As the workbook has it; empty for a CSV file."""
