"""`query_tables`: read-only SQL over a conversation's files and results, and the knowledge."""

import re
import uuid
from collections.abc import Callable, Sequence, Set
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

from agents.arguments import BadArguments
from agents.knowledge.spreadsheets import KnowledgeTable, tables_for
from agents.knowledge.tables import sql_name
from agents.knowledge.tables.query import SQL_GUIDE, BadQuery, TableSource, run_query
from agents.snapshot import Snapshot
from config.core.blobs import read_blob
from sessions.engine.builtins import BuiltinCall, BuiltinResult, BuiltinTool, register
from sessions.files.attaching import HAS_TABLES, describe_table, files_in
from sessions.files.cells import as_lines
from sessions.files.result_tables import load_result, result_tables_in, stored_result
from sessions.files.results import QUERY_TABLES, SHOWN_ROWS, ResultTable, keep_result
from sessions.files.workers import in_worker
from sessions.models import FileTable


@dataclass(frozen=True, slots=True)
class Table:
    source: TableSource
    describe: Callable[[], str]
    caveats: Sequence[str] = ()
    """Told with every result. An upload's came with its message."""
    file: str = ""
    """The name of the upload that it is from."""
    stored_as: tuple[str, int] | None = None

    def notes(self) -> Sequence[str]:
        return _details(*self.stored_as)["notes"] if self.stored_as else self.caveats


def tables_in_reach(call: BuiltinCall) -> dict[str, Table]:
    tables = {}
    for note in files_in(block.data for block in call.run.blocks):
        for position, (name, digest) in enumerate(note["tables"]):
            source = TableSource(digest, partial(read_blob, digest))
            describe = partial(_describe_upload, name, note["id"], position)
            tables[name] = Table(source, describe, (), note["name"], (note["id"], position))
    for call_id, note in result_tables_in(block.data for block in call.run.blocks).items():
        name, source = note["name"], TableSource(call_id, partial(load_result, call_id))
        tables[name] = Table(source, partial(_describe_result, name, call_id), note["caveats"])
    for known in tables_for(call.run.agent.snapshot, call.caller):
        name = sql_name(known.name, tables) if known.name in tables else known.name
        tables[name] = Table(known.source, partial(_describe_known, name, known), known.notes)
    return tables


def _describe_known(name: str, table: KnowledgeTable) -> str:
    columns = [asdict(column) for column in table.columns]
    details = {"sheet": "", "row_count": table.row_count, "columns": columns, "notes": table.notes}
    return f"{describe_table(name, details)}\nFrom a knowledge base: {table.description}"


def _describe_result(name: str, call_id: str) -> str:
    try:
        return stored_result(call_id).describe(name)
    except BadQuery as error:
        return f"Table {name}: {error.message}"


def _describe_upload(name: str, file_id: str, position: int) -> str:
    return describe_table(name, _details(file_id, position))


def _details(file_id: str, position: int) -> dict[str, Any]:
    return FileTable.objects.filter(file=uuid.UUID(file_id))[position].details


def _answer(call: BuiltinCall) -> BuiltinResult:
    tables, sql = tables_in_reach(call), call.arguments.get("sql", "")
    listed = f"The tables are: {', '.join(tables)}." if tables else "There are no tables."
    if not sql.strip():
        names = call.arguments.get("describe") or [*tables]
        if not tables or not set(names) <= tables.keys():
            raise BadArguments(listed)
        return BuiltinResult("\n\n".join(tables[name].describe() for name in names))
    try:
        result = run_query(sql, {name: table.source for name, table in tables.items()})
    except BadQuery as error:
        raise BadArguments(f"{error.message}\n{listed}") from None
    table = keep_result(call.row.pk, result)
    named = sorted(tables.keys() & set(re.findall(r"\w+", sql.lower())))
    table.notes += [f"{name}: {caveat}" for name in named for caveat in tables[name].caveats]
    return BuiltinResult(_for_model(table), table.model_dump(), subject=", ".join(named)[:200])


def _for_model(table: ResultTable) -> str:
    total = f"more than {table.row_count}" if table.is_cut else str(table.row_count)
    ending = f"[That is the whole result. Rows: {total}.]"
    if len(table.rows) < table.row_count or table.is_cut:
        download = f"the first {table.row_count}" if table.is_cut else "all of them"
        ending = (
            f"[These are only the first {len(table.rows)} of {total} rows: draw no total from "
            f"them, compute it in SQL. The user can download {download}.]"
        )
    lines = as_lines([[column.name for column in table.columns], *table.rows])
    return "\n".join([*lines, ending, *(f"Note: {note}" for note in table.notes)])


def _is_offered(snapshot: Snapshot, marks: Set[str]) -> bool:
    return snapshot.calculator or bool(snapshot.knowledge) or HAS_TABLES in marks


register(
    BuiltinTool(
        name=QUERY_TABLES,
        description=(
            "Compute exact figures with SQL: over attached spreadsheets, those of the knowledge "
            "bases and tools' tabular results, which can be joined, or with no table as a "
            "calculator. Use it for all arithmetic. "
            "Call it without `sql` to see the tables and their columns. "
            f"You get the column names and at most {SHOWN_ROWS} rows. The user sees these as a "
            f"table and can download the whole result, so do not copy it out. {SQL_GUIDE}"
        ),
        parameters={
            "type": "object",
            "properties": {
                "sql": {"type": "string"},
                "describe": {
                    "type": "array",
                    "items": {"type": "string"},
                    "description": "In place of `sql`: the tables to describe. Default: all.",
                },
            },
            "additionalProperties": False,
        },
        is_offered=_is_offered,
        run=lambda call: in_worker(partial(_answer, call)),
        timeout_seconds=120,
    )
)
