"""A tool's result that is a table can be queried like an uploaded sheet.

Its block notes its name. The table itself is built from the call, when a query names it.
"""

import re
import uuid
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import Any

from agents.knowledge.reading.isolation import Crashed, OutOfMemory, OutOfTime, run_isolated
from agents.knowledge.tables import sql_name
from agents.knowledge.tables.query import LIMITS, BadQuery
from agents.knowledge.tables.records import RecordTable, table_of_records
from agents.tools.partial_lists import sign_of_more
from config.core import exact_json
from sessions.files.attaching import describe_table
from sessions.files.cells import shortened
from sessions.models import ToolCall

RESULT_TABLE = "result_table"
"""In a block's data: the table's `name` and its `caveats`."""
SAMPLE_ROWS = 5
SAMPLE_CELL_LENGTH = 100
EARLIER_TABLES = "result_tables"
"""In a summary's data: the notes of the results that it stands for, by call."""

_BEGINS_AS_JSON = re.compile(r"\s*[\[{]")


@dataclass(frozen=True, slots=True)
class TabularResult:
    table: RecordTable
    other_fields: dict[str, Any]
    """Of the object around the list."""

    @property
    def caveats(self) -> list[str]:
        count = len(self.table.rows)
        if not sign_of_more(self.other_fields, count, total_counts=False):
            return []
        return [
            f"Incomplete: the tool gave only {count} rows, and has more. Totals and counts are of "
            "these alone, and a row that is missing here may still exist. Say so."
        ]

    def describe(self, name: str, *, with_sample: bool = True) -> str:
        details = {
            "sheet": "",
            "row_count": len(self.table.rows),
            "columns": [asdict(column) for column in self.table.columns],
            "notes": [*self.caveats, *self.table.notes],
        }
        if with_sample:
            first = self.table.rows[:SAMPLE_ROWS]
            details["sample"] = [shortened(row, SAMPLE_CELL_LENGTH) for row in first]
        return describe_table(name, details)


def tabular_result(call: ToolCall) -> TabularResult | None:
    """Only of a catalogue's tool, and only once the result is released."""
    text = call.released_result
    if not text or call.state != ToolCall.State.SUCCEEDED or "." not in call.tool:
        return None
    return _read(text) if _BEGINS_AS_JSON.match(text) else None


def table_name(call: ToolCall) -> str:
    """Made from the call alone, so that no query is needed to find a free one."""
    return sql_name(f"{call.tool[:50]} {call.pk.hex[-6:]}")


@lru_cache(1)  # A result is read for its block's text, and straight away for the block's data.
def _read(text: str) -> TabularResult | None:
    value = _as_json(text)
    around = value if isinstance(value, dict) else {"": value}
    lists = [key for key, item in around.items() if _is_list_of_objects(item)]
    headings = around.get("columns") if around.get("rows") == [] else None
    if len(lists) == 1:
        table = table_of_records(around[lists[0]], [])
    elif not lists and isinstance(headings, list):  # As a SQL tool says that it found nothing.
        table = table_of_records([], [str(heading) for heading in headings])
    else:
        return None
    others = {key: item for key, item in around.items() if key not in lists}
    return TabularResult(table, others) if table else None


def _as_json(text: str) -> Any:
    try:
        return exact_json.loads(text)
    except ValueError:
        pass
    try:
        # MCP servers often send a list as one part for each object. These come joined by line ends.
        return exact_json.loads("[" + text.replace("}\n{", "},{") + "]") if "}\n{" in text else None
    except ValueError:
        return None


def _is_list_of_objects(value: Any) -> bool:
    return bool(value) and isinstance(value, list) and all(isinstance(v, dict) for v in value)


def result_tables_in(blocks_data: Iterable[Any]) -> dict[str, dict[str, Any]]:
    """Each call's note, by the call's id. A correction replaces what was said before."""
    latest: dict[str, Any] = {}
    for data in filter(None, blocks_data):
        latest |= data.get(EARLIER_TABLES, {})
        if "call" in data:
            latest[data["call"]] = data.get(RESULT_TABLE)
    return {call_id: note for call_id, note in latest.items() if note}


def stored_result(call_id: str) -> TabularResult:
    """Raises BadQuery."""
    call = ToolCall.objects.filter(pk=uuid.UUID(call_id)).first()
    if not (result := call and tabular_result(call)):
        raise BadQuery("That tool's result is no longer available. Call the tool again.")
    return result


def load_result(call_id: str) -> bytes:
    """Blocks, and raises BadQuery."""
    table = stored_result(call_id).table
    try:
        return run_isolated("agents.knowledge.tables.records.as_parquet", table, limits=LIMITS)
    except (Crashed, OutOfMemory, OutOfTime):
        raise BadQuery("That tool's result is too large to query. Ask it for less.") from None
