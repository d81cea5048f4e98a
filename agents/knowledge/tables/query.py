"""Read-only SQL over prepared tables."""

import logging
import re
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal

from django.utils.translation import gettext as _

from agents.knowledge.reading.document import storable
from agents.knowledge.reading.isolation import Crashed, Limits, OutOfMemory, OutOfTime, run_isolated
from config.core.errors import Invalid

logger = logging.getLogger(__name__)

MAX_ROWS = 100_000
MAX_SQL_LENGTH = 20_000
LIMITS = Limits(seconds=20, memory_mb=1024, places=threading.Semaphore(4))

SQL_GUIDE = (
    "One DuckDB SELECT statement. +, -, *, sum() and round() on decimals are exact. "
    "/ and avg() use floating point: for money write exact_div(a, b, places) and "
    "exact_avg(x, places), which round half away from zero. "
    "source_row is the row's number in the file."
)
"""For the description of a tool that takes SQL."""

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
class TracedColumn:
    is_computed: bool
    copies: list[tuple[str, str]]
    """Each table and column that it hands on untouched."""
    respelt_inputs: list[str]
    """Columns that it is computed from, and whose cells typing has respelt."""
    spellings: list[set[str]]
    """For each row, the cell as its file has it. None or several if that cannot be told."""


@dataclass
class Coverage:
    """What became of a table's rows, by their numbers."""

    row_count: int
    is_known: bool
    included: int = 0
    left_out: list[int] = field(default_factory=list)
    """The first few."""
    left_out_count: int = 0
    partly: list[int] = field(default_factory=list)
    """Equal in what the query selects, and fewer in its result."""
    repeated: list[int] = field(default_factory=list)
    numbers: dict[int, int] = field(default_factory=dict)
    """By the index of a row of the result."""


@dataclass(frozen=True)
class Trace:
    columns: list[TracedColumn]
    coverage: dict[str, Coverage]


@dataclass(frozen=True)
class QueryResult:
    columns: list[str]
    rows: list[tuple[Value, ...]]
    is_cut: bool
    notes: list[str] = field(default_factory=list)
    """Which figures are approximate or may leave out cells. Show them with the rows."""
    trace: Trace | None = None
    """If it was asked for, and the result has rows and is whole and exact."""


def run_query(
    sql: str, tables: Mapping[str, TableSource], *, max_rows: int = MAX_ROWS, traced: bool = False
) -> QueryResult:
    """Blocks, and raises BadQuery. With no tables it is a calculator."""
    if len(sql) > MAX_SQL_LENGTH:
        raise BadQuery(_("A query has at most %d characters.") % MAX_SQL_LENGTH)
    if storable(sql) != sql:
        raise BadQuery(_("The query holds a character that is not text."))
    named = {
        name: source.load()
        for name, source in tables.items()
        if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", sql, re.IGNORECASE)
    }
    arguments = (sql, named, list(tables), min(max_rows, MAX_ROWS), LIMITS.memory_mb, traced)
    try:
        return run_isolated("agents.knowledge.tables.sandbox.execute", *arguments, limits=LIMITS)
    except OutOfTime:
        message = _("The query took more than %d seconds. Check its joins, or filter first.")
        raise BadQuery(message % LIMITS.seconds) from None
    except OutOfMemory:
        message = _("The query needs more than %d MB of memory. Check its joins, or filter first.")
        raise BadQuery(message % LIMITS.memory_mb) from None
    except Crashed as crash:
        logger.warning("A query ended its process: %s", crash)
        raise BadQuery(_("The query could not be run. Try a simpler one.")) from None
