"""Read-only SQL over prepared tables."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal

from config.core.errors import Invalid

MAX_ROWS = 100_000

Value = str | int | Decimal | bool | date | datetime | None


class BadQuery(Invalid):
    """The message is meant for whoever wrote the query, so that they can mend it."""

    code = "bad_query"


@dataclass(frozen=True)
class TableSource:
    digest: str
    load: Callable[[], bytes]
    """Gives PreparedTable.content. Called on the query's thread, if the query names the table."""


@dataclass(frozen=True)
class QueryResult:
    columns: list[str]
    rows: list[tuple[Value, ...]]
    is_cut: bool
    notes: list[str] = field(default_factory=list)
    """Which figures are approximate or may leave out cells. Show them with the rows."""


def run_query(
    sql: str, tables: Mapping[str, TableSource], *, max_rows: int = MAX_ROWS
) -> QueryResult:
    """Blocks, and raises BadQuery. With no tables it is a calculator."""
    raise NotImplementedError


SQL_GUIDE = (
    "One DuckDB SELECT statement. +, -, *, sum() and round() on decimals are exact. "
    "/ and avg() use floating point: for money write exact_div(a, b, places) and "
    "exact_avg(x, places), which round half away from zero. "
    "source_row is the row's number in the file."
)
"""For the description of a tool that takes SQL."""
