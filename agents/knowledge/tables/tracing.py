"""Finds a result's rows again in the tables that they came from. Runs in the isolated process.

A row is recognised by the columns that the query hands on untouched.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

import duckdb
from django.utils.translation import gettext as _

from agents.knowledge.tables.lineage import Lineage, Untraceable, lineage_of
from agents.knowledge.tables.prepared import ROW_COLUMN, WRITTEN
from agents.knowledge.tables.query import BadQuery, Coverage, QueryResult, Trace, TracedColumn

ROWS_AT_ONCE = 10_000
MAX_LEFT_OUT_LISTED = 200


@dataclass(frozen=True)
class _Table:
    database: duckdb.DuckDBPyConnection
    path: str

    @cached_property
    def columns(self) -> list[str]:
        return self.database.read_parquet(self.path).columns

    def rows(self, names: list[str]) -> Iterator[tuple[Any, ...]]:
        listed = ", ".join(f'"{name}"' for name in names)
        found = self.database.execute(f"FROM read_parquet($1) SELECT {listed}", [self.path])
        while rows := found.fetchmany(ROWS_AT_ONCE):
            yield from rows


def trace(sql: str, result: QueryResult, files: dict[str, str]) -> Trace:
    """`files` are the tables' Parquet files. No statement here is the query's author's."""
    with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as database:
        tables = {name: _Table(database, path) for name, path in files.items()}
        visible = {
            name: [column for column in table.columns if not column.startswith(WRITTEN)]
            for name, table in tables.items()
        }
        try:
            lineages, read = lineage_of(sql, visible)
            if len(lineages) != len(result.columns):
                raise Untraceable
        except Untraceable:
            message = _(
                "It cannot be told which cells this query's columns come from. Write a plainer "
                "one, which names its columns."
            )
            raise BadQuery(message) from None
        columns = [_column(lineage, tables, len(result.rows)) for lineage in lineages]
        coverage = {name: _cover(name, tables[name], lineages, result, columns) for name in read}
    return Trace(columns, coverage)


def _column(lineage: Lineage, tables: dict[str, _Table], count: int) -> TracedColumn:
    def is_respelt(table: str, column: str) -> bool:
        return WRITTEN + column in tables[table].columns

    return TracedColumn(
        is_computed=lineage.is_computed,
        copies=sorted({(each.table, each.column) for each in lineage.copies}),
        respelt_inputs=sorted({o.column for o in lineage.inputs if is_respelt(o.table, o.column)}),
        spellings=[set() for _row in range(count)],
    )


def _cover(
    name: str,
    table: _Table,
    lineages: list[Lineage],
    result: QueryResult,
    columns: list[TracedColumn],
) -> Coverage:
    """Fills in the columns' spellings on its way."""
    uses: defaultdict[tuple[str, ...], dict[int, str]] = defaultdict(dict)
    for position, lineage in enumerate(lineages):
        for origin in sorted(lineage.copies):
            if origin.table == name:
                uses[origin.use][position] = origin.column
    coverage = Coverage(row_count=0, is_known=bool(uses))
    times: dict[int, tuple[int, int]] = {}
    for copied in {tuple(each.items()): each for each in uses.values()}.values():
        for in_table, in_result in _matches(table, copied, result, columns):
            for number in in_table:
                times[number] = max(times.get(number, (0, 0)), (len(in_result), len(in_table)))
            if len(in_table) in (1, len(in_result)):
                for at, index in enumerate(in_result):
                    coverage.numbers.setdefault(index, in_table[at % len(in_table)])
    alike: defaultdict[tuple[int, int], int] = defaultdict(int)
    for (number,) in table.rows([ROW_COLUMN]):
        coverage.row_count += 1
        if number not in times:
            if len(coverage.left_out) < MAX_LEFT_OUT_LISTED:
                coverage.left_out.append(number)
            continue
        found, equals = times[number]
        alike[found, equals] += 1
        if found != equals:
            (coverage.repeated if found > equals else coverage.partly).append(number)
    coverage.left_out_count = coverage.row_count - len(times)
    coverage.included = sum(
        n * min(found, equals) // equals for (found, equals), n in alike.items()
    )
    return coverage


def _matches(
    table: _Table,
    copied: dict[int, str],
    result: QueryResult,
    columns: list[TracedColumn],
) -> list[tuple[list[int], list[int]]]:
    """Rows of the table and of the result that are equal in the copied columns."""
    in_result = defaultdict(list)
    for index, row in enumerate(result.rows):
        in_result[tuple(row[position] for position in copied)].append(index)
    names, width = list(copied.values()), len(copied)
    written = [WRITTEN + name if WRITTEN + name in table.columns else name for name in names]
    in_table: defaultdict[tuple[Any, ...], list[Any]] = defaultdict(list)
    texts = defaultdict(set)
    for row in table.rows([*names, *written, ROW_COLUMN]):
        if (key := row[:width]) in in_result:
            in_table[key].append(row[-1])
            for position, value, text in zip(copied, key, row[width:-1], strict=True):
                if value is not None:
                    texts[key, position].add(_as_written(value if text is None else text))
    for (key, position), found in texts.items():
        for index in in_result[key]:
            columns[position].spellings[index].update(sorted(found)[:2])
    return [(numbers, in_result[key]) for key, numbers in in_table.items()]


def _as_written(value: object) -> str:
    return f"{value:f}" if isinstance(value, Decimal) else str(value)
