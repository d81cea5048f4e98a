"""A list of JSON objects as a table. Text stays text unless nothing is lost by typing it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

from agents.knowledge.tables.names import sql_name
from agents.knowledge.tables.prepared import ROW_COLUMN, WRITTEN, Column
from config.core import exact_json

MAX_COLUMNS = 500
MAX_CELLS = 2_000_000
MAX_NESTING = 3
DECIMAL_DIGITS = 38

_FIGURE = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.([0-9]+))?")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_TIMESTAMP = re.compile(_DATE.pattern + r"[T ][0-9]{2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]{1,6})?")

Record = dict[str, Any]
_Path = tuple[str, ...]


@dataclass(frozen=True)
class RecordTable:
    columns: list[Column]
    rows: list[list[str | None]]
    """In the form that DuckDB reads."""
    notes: list[str]


def table_of_records(records: list[Record], headings: list[str]) -> RecordTable | None:
    """`headings` are columns that it has even with no rows. None if it is too wide or large."""
    flat = [dict(_leaves(record)) for record in records]
    paths = dict.fromkeys([*((each,) for each in headings), *(p for row in flat for p in row)])
    if not 0 < len(paths) <= MAX_COLUMNS or len(paths) * len(flat) > MAX_CELLS:
        return None
    columns, notes, taken = [], [], {ROW_COLUMN}
    for path in paths:
        taken.add(name := sql_name("_".join(path), taken, fallback="column"))
        sql_type, note = _type_of([row[path] for row in flat if row.get(path) is not None])
        columns.append(Column(name, sql_type, ".".join(path)))
        if note:
            notes.append(f"Column {name} is kept as text: {note}")
    rows = [
        [*(_cell(row.get(path)) for path in paths), str(number)]
        for number, row in enumerate(flat, start=1)
    ]
    return RecordTable([*columns, Column(ROW_COLUMN, "BIGINT", "")], rows, notes)


def _leaves(record: Record, above: _Path = ()) -> Iterator[tuple[_Path, Any]]:
    for key, value in record.items():
        if value and isinstance(value, dict) and len(above) < MAX_NESTING:
            yield from _leaves(value, (*above, key))
        else:
            yield (*above, key), value


def _cell(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else exact_json.dumps(value)


def _type_of(values: list[Any]) -> tuple[str, str]:
    """The column's type, and why it is text if it could be taken for figures."""
    texts = {_cell(value) or "" for value in values}
    if not texts:
        return "VARCHAR", ""
    if all(isinstance(value, bool) for value in values):
        return "BOOLEAN", ""
    if _all_read_as(date.fromisoformat, _DATE, texts):
        return "DATE", ""
    if _all_read_as(datetime.fromisoformat, _TIMESTAMP, texts):
        return "TIMESTAMP", ""
    if not all(map(_FIGURE.fullmatch, texts)):
        return "VARCHAR", ""
    places = {len(text.partition(".")[2]) for text in texts}
    whole_digits = max(len(text.lstrip("-").partition(".")[0]) for text in texts)
    if whole_digits + max(places) > DECIMAL_DIGITS:
        return "VARCHAR", f"its figures have more than {DECIMAL_DIGITS} digits."
    sql_type = f"DECIMAL({DECIMAL_DIGITS},{max(places)})"
    if all(isinstance(value, int | Decimal) for value in values):
        return sql_type, ""
    # Many systems send amounts as "10.50". But "4711" is a code, and "1.1" is not "1.10".
    if places == {0}:
        return "VARCHAR", ""
    if len(places) == 1:
        return sql_type, ""
    return "VARCHAR", f"it may hold codes. If they are amounts, cast it to {sql_type}."


def _all_read_as(read: Callable[[str], object], form: re.Pattern[str], texts: set[str]) -> bool:
    try:
        return all(form.fullmatch(text) and read(text) for text in texts)
    except ValueError:
        return False


def _is_respelt(sql_type: str, texts: set[str]) -> bool:
    places = {len(text.partition(".")[2]) for text in texts}
    return sql_type == "TIMESTAMP" or (sql_type.startswith("DECIMAL") and len(places) > 1)


def as_parquet(table: RecordTable) -> bytes:
    """Runs in the isolated process. By way of JSON, in which empty text is not NULL."""
    import duckdb  # The web process does without it.

    names = [column.name for column in table.columns]
    lines = [exact_json.encode(dict(zip(names, row, strict=True))) for row in table.rows]
    Path("table.json").write_bytes(b"\n".join(lines))
    typed = ", ".join(f'"{each.name}"::{each.type} AS "{each.name}"' for each in table.columns)
    for at, column in enumerate(table.columns):
        if _is_respelt(column.type, {row[at] or "" for row in table.rows} - {""}):
            typed += f', "{column.name}" AS "{WRITTEN}{column.name}"'
    with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as database:
        database.execute(
            f"""
            COPY (
                SELECT {typed}
                FROM read_json('table.json', columns = $columns, format = 'newline_delimited')
            ) TO 'table.parquet'
            """,
            {"columns": dict.fromkeys(names, "VARCHAR")},
        )
    return Path("table.parquet").read_bytes()
