"""A query's rows as text, so that neither JSON nor a page can round a figure."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Literal

from agents.knowledge.tables.query import QueryResult, Value
from config.core import exact_json
from config.core.fields import without_nul

Kind = Literal["text", "number", "date", "timestamp"]
Row = Sequence[str | None]


def kinds_of(result: QueryResult) -> list[Kind]:
    return [
        _kind(next((row[index] for row in result.rows if row[index] is not None), None))
        for index in range(len(result.columns))
    ]


def _kind(value: Value) -> Kind:
    if isinstance(value, date):
        return "timestamp" if isinstance(value, datetime) else "date"
    return "number" if type(value) in (int, Decimal) else "text"


def as_text(value: Value) -> str | None:
    if isinstance(value, str):
        return without_nul(value)
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, bool):
        return str(value).lower()
    return None if value is None else str(value)


def shortened(row: Row, length: int) -> Row:
    return [
        f"{cell[:length]}… [cut: {len(cell)} characters]" if cell and len(cell) > length else cell
        for cell in row
    ]


def as_lines(rows: Iterable[Row]) -> list[str]:
    """For a model: JSON, so that no cell can pass for another row or for our own words."""
    return [exact_json.dumps(row) for row in rows]
