"""A query's result: its first rows stay on the call, and all of them can be downloaded."""

import uuid
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from itertools import zip_longest
from typing import IO

from django.utils.translation import gettext as _
from pydantic import BaseModel, Field

from agents.knowledge.tables.query import QueryResult
from config.accounts.caller import Caller
from config.core import exact_json
from config.core.errors import NotFound
from config.core.workbooks import Cell, pieces_of, width_for, write_workbook
from sessions.approvals.visibility import calls_within_token
from sessions.files.cells import Kind, Row, as_lines, as_text, kinds_of, shortened
from sessions.models import QueryRows, ToolCall

QUERY_TABLES = "query_tables"
SHOWN_ROWS = 50
SHOWN_LENGTH = 20_000
SHOWN_CELL_LENGTH = 500

_PARSERS: dict[Kind, Callable[[str], Cell]] = {
    "text": str,
    "number": Decimal,
    "date": date.fromisoformat,
    "timestamp": datetime.fromisoformat,
}


class ResultColumn(BaseModel):
    name: str
    kind: Kind


class ResultTable(BaseModel):
    columns: list[ResultColumn]
    rows: list[list[str | None]] = Field(description="The first ones. Figures are exact, as text.")
    row_count: int = Field(description="How many the download holds.")
    is_cut: bool = Field(description="Whether the query had even more rows than that.")
    notes: list[str]


def keep_result(call_id: uuid.UUID, result: QueryResult) -> ResultTable:
    rows = [[*map(as_text, row)] for row in result.rows]
    content = zlib.compress(exact_json.encode(rows), 1)
    QueryRows.objects.update_or_create(call_id=call_id, defaults={"content": content})
    columns = zip(result.columns, kinds_of(result), strict=True)
    return ResultTable(
        columns=[ResultColumn(name=name, kind=kind) for name, kind in columns],
        rows=[list(row) for row in _first_rows(rows[:SHOWN_ROWS])],
        row_count=len(rows),
        is_cut=result.is_cut,
        notes=result.notes,
    )


def _first_rows(rows: list[list[str | None]]) -> Iterator[Row]:
    room = SHOWN_LENGTH
    for row in rows:
        short = shortened(row, SHOWN_CELL_LENGTH)
        if (room := room - len(as_lines([short])[0])) < 0:
            return
        yield short


def table_of(call: ToolCall) -> ResultTable | None:
    has_table = call.tool == QUERY_TABLES and call.output
    return ResultTable.model_validate(call.output) if has_table else None


def write_own_result(call_id: uuid.UUID, file: IO[bytes], *, actor: Caller) -> str:
    """Writes it as XLSX, and returns a name for the file."""
    calls = ToolCall.objects.filter(calls_within_token(actor), pk=call_id, requester=actor.id)
    own = QueryRows.objects.filter(call__in=calls)
    stored = own.select_related("call").first()
    if stored is None or (table := table_of(stored.call)) is None:
        raise NotFound(_("You have no such result."))
    headings = [
        (column.name, width_for([column.name, *(row[index] for row in table.rows)]))
        for index, column in enumerate(table.columns)
    ]
    rows = exact_json.loads(zlib.decompress(stored.content))
    write_workbook(file, "Result", headings, _lines(rows, table.columns))
    ending = f"-first-{table.row_count}-rows" if table.is_cut else ""
    return f"result-{call_id.hex[:8]}{ending}.xlsx"


def _lines(rows: list[Row], columns: list[ResultColumn]) -> Iterator[tuple[Cell, ...]]:
    kinds = [column.kind for column in columns]
    for row in rows:
        yield from zip_longest(*map(pieces_of, map(_typed, row, kinds)))


def _typed(text: str | None, kind: Kind) -> Cell:
    if text is not None:
        with suppress(ValueError, ArithmeticError):  # Such as the date "infinity".
            return _PARSERS[kind](text)
    return text
