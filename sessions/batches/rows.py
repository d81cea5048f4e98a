"""`call_for_each_row`: from a query and a mapping to each row's arguments. No model copies them."""

import re
from collections import defaultdict
from collections.abc import Mapping, Set
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from agents.arguments import BadArguments, check_arguments
from agents.compiled import CompiledTool
from agents.knowledge.tables.query import BadQuery, QueryResult, Value, run_query
from agents.rules.fields import EACH, SchemaField, as_number, schema_fields, steps_of
from agents.snapshot import Snapshot
from config.core.exact_json import Number
from sessions.batches.summary import row_numbers
from sessions.engine.builtins import BuiltinCall, BuiltinTool, register
from sessions.files import query_tool
from sessions.files.attaching import HAS_TABLES
from sessions.files.cells import as_text

FOR_EACH_ROW = "call_for_each_row"
MAX_ROWS = 5000
MAX_PROBLEMS_SPELT_OUT = 50
ROW_NUMBER = "source_row"


@dataclass(frozen=True, slots=True)
class Queried:
    result: QueryResult
    notes: list[str]


def query_rows(asked: BuiltinCall) -> Queried:
    """Blocks, and raises BadArguments."""
    tables, sql = query_tool.tables_in_reach(asked), asked.arguments["sql"]
    sources = {name: table.source for name, table in tables.items()}
    try:
        result = run_query(sql, sources, max_rows=MAX_ROWS)
    except BadQuery as error:
        raise BadArguments(f"{error.message}\nThe tables are: {', '.join(tables)}.") from None
    if result.is_cut:
        raise BadArguments(f"A batch has at most {MAX_ROWS} rows. Nothing was proposed.")
    if result.notes:
        raise BadArguments(" ".join(["Only exact, whole results can feed calls.", *result.notes]))
    if not result.rows:
        raise BadArguments("The query has no rows, so there is nothing to call.")
    named = sorted(tables.keys() & set(re.findall(r"\w+", sql.lower())))
    return Queried(result, [f"{name}: {note}" for name in named for note in tables[name].caveats])


def arguments_by_row(
    tool: CompiledTool, mapping: Mapping[str, str], result: QueryResult
) -> list[tuple[int, dict[str, Any]]]:
    """Each with its row's number. If any row does not fit, BadArguments names them all."""
    fields = schema_fields(tool.validator.schema)  # type: ignore[arg-type]
    positions = _positions(mapping, fields, result.columns)
    numbered_at = result.columns.index(ROW_NUMBER) if ROW_NUMBER in result.columns else None
    rows, problems = [], defaultdict(list)
    for count, row in enumerate(result.rows, 1):
        in_file = None if numbered_at is None else row[numbered_at]
        number = in_file if type(in_file) is int and 0 < in_file < 2**31 else count
        arguments = fill({path: row[at] for path, at in positions.items()}, fields)
        try:
            check_arguments(tool.validator, arguments)
        except BadArguments as error:
            problems[str(error).partition("schema. ")[2] or str(error)].append(number)
        rows.append((number, arguments))
    if problems:
        raise BadArguments(_report(problems, len(rows), is_in_file=numbered_at is not None))
    return rows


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


def fill(values: Mapping[str, Value], fields: Mapping[str, SchemaField]) -> dict[str, Any]:
    """Arguments from values by path. An empty cell leaves its argument out."""
    arguments: dict[str, Any] = {}
    for path, value in values.items():
        if value is not None:
            *parents, name = steps_of(path)
            node = arguments
            for parent in parents:
                node = node.setdefault(parent, {})
            node[name] = _as_wanted(value, fields[path].types if path in fields else frozenset())
    return arguments


def _as_wanted(value: Value, types: Set[str]) -> Any:
    """Only its JSON type may change, never a digit. What cannot fit is left for the schema."""
    if isinstance(value, bool | dict | list):
        return value
    takes_number, takes_text = bool(types & {"number", "integer"}), "string" in types
    number = as_number(value)
    if isinstance(value, str):
        has_leading_zero = re.match(r"-?0\d", value)
        if takes_text or not takes_number or has_leading_zero:
            number = None
    elif takes_text and not takes_number:
        number = None
    if number is None:
        return as_text(value)
    is_whole = number == int(number) and ("integer" in types or not isinstance(value, Decimal))
    return int(number) if is_whole and not isinstance(value, str) else _plain(number)


def _plain(number: Decimal) -> int | Number:
    return int(number) if number.as_tuple().exponent == 0 else Number(number)


def _report(problems: Mapping[str, list[int]], count: int, *, is_in_file: bool) -> str:
    kinds = list(problems.items())
    bad = sum(len(numbers) for _problem, numbers in kinds)
    lines = [
        f"Nothing was proposed: {bad} of {count} rows do not fit the tool's schema. "
        f"The numbers are those of the {'file' if is_in_file else 'result of the query'}.",
        *(f"{row_numbers(n, MAX_ROWS)}: {why}" for why, n in kinds[:MAX_PROBLEMS_SPELT_OUT]),
    ]
    if rest := sorted(n for _problem, numbers in kinds[MAX_PROBLEMS_SPELT_OUT:] for n in numbers):
        lines.append(f"{row_numbers(rest, MAX_ROWS)}: further problems.")
    lines.append("Tell the user which rows these are. Leave them out only if the user says so.")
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
