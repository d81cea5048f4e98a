"""`call_for_each_row`: from a query and a mapping to each row's arguments. No model copies them."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Set
from dataclasses import dataclass
from typing import Any

from agents.arguments import BadArguments, check_arguments
from agents.compiled import CompiledTool
from agents.knowledge.tables.query import BadQuery, QueryResult, run_query
from agents.rules.fields import EACH
from agents.rules.schemas import SchemaField, schema_fields
from agents.snapshot import Snapshot
from sessions.batches.notes import is_agents_own, notes_on_tables, notes_on_values
from sessions.batches.summary import row_numbers
from sessions.batches.values import BadCell, Feed, fill
from sessions.engine.builtins import BuiltinCall, BuiltinTool, register
from sessions.files import query_tool
from sessions.files.attaching import HAS_TABLES

FOR_EACH_ROW = "call_for_each_row"
TELL_THE_USER = "Tell the user which rows these are. Leave them out only if the user says so."
MAX_ROWS = 5000
MAX_PROBLEMS_SPELT_OUT = 50
ROW_NUMBER = "source_row"


@dataclass(frozen=True, slots=True)
class Queried:
    result: QueryResult
    notes: list[str]


@dataclass(frozen=True, slots=True)
class Filled:
    rows: list[tuple[int, dict[str, Any]]]
    """Each row's number, and its arguments."""
    notes: list[str]
    has_own_amounts: bool
    """Whether an amount is the agent's work, and no table's cell."""


def query_rows(asked: BuiltinCall) -> Queried:
    """Blocks, and raises BadArguments."""
    tables, sql = query_tool.tables_in_reach(asked), asked.arguments["sql"]
    sources = {name: table.source for name, table in tables.items()}
    try:
        result = run_query(sql, sources, max_rows=MAX_ROWS, traced=True)
    except BadQuery as error:
        raise BadArguments(f"{error.message}\nThe tables are: {', '.join(tables)}.") from None
    if result.is_cut:
        raise BadArguments(f"A batch has at most {MAX_ROWS} rows. Nothing was proposed.")
    if result.notes:
        raise BadArguments(" ".join(["Only exact, whole results can feed calls.", *result.notes]))
    if not result.rows:
        raise BadArguments("The query has no rows, so there is nothing to call.")
    assert result.trace
    return Queried(result, list(dict.fromkeys(notes_on_tables(result.trace.coverage, tables))))


def arguments_by_row(tool: CompiledTool, mapping: Mapping[str, str], queried: Queried) -> Filled:
    """If any row does not fit, BadArguments names them all."""
    result = queried.result
    assert result.trace
    fields = schema_fields(tool.validator.schema)  # type: ignore[arg-type]
    feeds = [
        Feed.of(fields[path], at, result.trace.columns[at])
        for path, at in _positions(mapping, fields, result.columns).items()
    ]
    in_file = _numbers_in_file(result, feeds)
    numbers = in_file or list(range(1, len(result.rows) + 1))
    rows, problems = [], defaultdict(list)
    for index, (number, row) in enumerate(zip(numbers, result.rows, strict=True)):
        try:
            arguments = fill({feed.field.path: feed.value(index, row) for feed in feeds}, fields)
            check_arguments(tool.validator, arguments)
            rows.append((number, arguments))
        except (BadArguments, BadCell) as error:
            problems[str(error).partition("schema. ")[2] or str(error)].append(number)
    if problems:
        raise BadArguments(_report(problems, len(numbers), is_in_file=bool(in_file)))
    amounts = [f for f in feeds if f.is_amount or (f.takes_figure and "number" in f.field.types)]
    return Filled(
        rows,
        [*queried.notes, *notes_on_values(feeds, result, numbers)],
        has_own_amounts=any(is_agents_own(feed, result) for feed in amounts),
    )


def _numbers_in_file(result: QueryResult, feeds: list[Feed]) -> list[int]:
    """Those that the query selects, or else those in the table that fills most arguments."""
    assert result.trace
    found: list[Any] = []
    if ROW_NUMBER in result.columns:
        at = result.columns.index(ROW_NUMBER)
        found = [row[at] for row in result.rows]
    elif used := Counter(table for feed in feeds for table, _column in feed.column.copies):
        numbers = result.trace.coverage[used.most_common(1)[0][0]].numbers
        found = [numbers.get(index) for index in range(len(result.rows))]
    return found if all(type(each) is int and 0 < each < 2**31 for each in found) else []


def _positions(
    mapping: Mapping[str, str], fields: Mapping[str, SchemaField], columns: list[str]
) -> dict[str, int]:
    known = [path for path in fields if EACH not in path]
    for path, column in mapping.items():
        if path not in known:
            raise BadArguments(f"The tool has no argument “{path}”. It has: {', '.join(known)}.")
        if any(other.startswith(f"{path}.") for other in mapping):
            raise BadArguments(f"Map either “{path}” or its parts, not both.")
        if columns.count(column) != 1:
            listed = ", ".join(columns)
            raise BadArguments(f"The query needs exactly one column “{column}”. It has: {listed}.")
    return {path: columns.index(column) for path, column in mapping.items()}


def _report(problems: Mapping[str, list[int]], count: int, *, is_in_file: bool) -> str:
    kinds = list(problems.items())
    bad = sum(len(numbers) for _problem, numbers in kinds)
    lines = [
        f"Nothing was proposed: {bad} of {count} rows cannot be used as they are. "
        f"The numbers are those of the {'file' if is_in_file else 'result of the query'}.",
        *(f"{row_numbers(n, MAX_ROWS)}: {why}" for why, n in kinds[:MAX_PROBLEMS_SPELT_OUT]),
    ]
    if rest := sorted(n for _problem, numbers in kinds[MAX_PROBLEMS_SPELT_OUT:] for n in numbers):
        lines.append(f"{row_numbers(rest, MAX_ROWS)}: further problems.")
    lines.append(TELL_THE_USER)
    return "\n".join(lines)


def _is_offered(snapshot: Snapshot, marks: Set[str]) -> bool:
    return bool(snapshot.tools) and (bool(snapshot.knowledge) or HAS_TABLES in marks)


register(
    BuiltinTool(
        name=FOR_EACH_ROW,
        description=(
            "Call one of your tools once for each row of a SQL query over the tables that "
            "query_tables has. Use it whenever the arguments are in a table, such as a list of "
            "invoices to pay: the values are copied exactly, all rows are checked first, and "
            f"approvers sign the batch once. Select {ROW_NUMBER} too, so that rows are named as "
            "in the user's file. Put a value that is the same for all rows in the query. "
            "Select amounts and identifiers as they are, with no cast: an amount that you write "
            "or compute always needs approval. "
            f"At most {MAX_ROWS} rows. You get a summary when all have ended."
        ),
        parameters={
            "type": "object",
            "properties": {
                "tool": {"type": "string", "description": "Its name, as you would call it."},
                "sql": {"type": "string"},
                "arguments": {
                    "type": "object",
                    "additionalProperties": {"type": "string"},
                    "minProperties": 1,
                    "description": "For each argument of the tool (a nested one as a.b), the name "
                    "of the query's column that fills it.",
                },
            },
            "required": ["tool", "sql", "arguments"],
            "additionalProperties": False,
        },
        is_offered=_is_offered,
    )
)
