"""Runs one query in the isolated process, on copies of the tables that it names."""

import math
import re
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import duckdb
from django.utils.translation import gettext as _

from agents.knowledge.reading.document import storable
from agents.knowledge.reading.isolation import OutOfMemory
from agents.knowledge.reading.sheets import float_text
from agents.knowledge.tables.prepared import WRITTEN
from agents.knowledge.tables.query import BadQuery, QueryResult, Value

MAX_CELLS = 2_000_000
MAX_CHARACTERS = 20_000_000

# DuckDB divides decimals in floating point, and its decimal_division() rounds half to even and
# refuses wide columns. These work on the digits as whole numbers.
_MACROS = """
CREATE MACRO _digits(x, zeros) AS
    (replace(x::VARCHAR, '.', '') || repeat('0', zeros))::HUGEINT;
CREATE MACRO _decimals(x) AS length(split_part(x::VARCHAR, '.', 2));
CREATE MACRO _rounded_quotient(a, b) AS sign(a) * sign(b) * ((2 * abs(a) + abs(b)) // (2 * abs(b)));
CREATE MACRO exact_div(a, b, places) AS round(
    CASE WHEN places BETWEEN 0 AND 18 THEN (
        _rounded_quotient(
            _digits(+a, greatest(_decimals(b) + places - _decimals(a), 0)),
            _digits(+b, greatest(_decimals(a) - _decimals(b) - places, 0))
        ) || 'e-' || places
    ) ELSE error('exact_div takes 0 to 18 places') END::DECIMAL(38, 18),
    places
);
CREATE MACRO exact_avg(x, places) AS exact_div(sum(x), nullif(count(x), 0), places);
"""
_LOCK = """
SET ieee_floating_point_ops = false;
SET enable_external_access = false;
SET lock_configuration = true;
"""
_KEPT_TYPES = re.compile(r"varchar|boolean|u?\w*int(eger)?|decimal|double|float|date|timestamp")
_INEXACT_PLAN = re.compile(r'"id":"(?:DOUBLE|FLOAT)"')
_INTERPOLATES = re.compile(r"\b(?:median|quantile_cont|percentile_cont|mad)\s*\(", re.IGNORECASE)
_DIVIDES = re.compile(r"/|\b(?:avg|mean)\s*\(", re.IGNORECASE)
_FORGIVES = re.compile(r"\btry(?:_\w+)?\s*\(", re.IGNORECASE)


def execute(
    sql: str,
    contents: dict[str, bytes],
    offered: list[str],
    max_rows: int,
    memory_mb: int,
    traced: bool,
) -> QueryResult:
    files = {name: f"{index}.parquet" for index, name in enumerate(contents)}
    for name, path in files.items():
        Path(path).write_bytes(contents[name])
    result = _answer(sql, files, offered, max_rows, memory_mb)
    if not (traced and result.rows) or result.is_cut or result.notes:
        return result
    from agents.knowledge.tables.tracing import trace  # Other queries do without its SQL parser.

    return replace(result, trace=trace(sql, result, files))


def _answer(
    sql: str, files: dict[str, str], offered: list[str], max_rows: int, memory_mb: int
) -> QueryResult:
    try:
        with _open_database(files, memory_mb) as database:
            statements = database.extract_statements(sql)
            if len(statements) != 1 or statements[0].type != duckdb.StatementType.SELECT:
                raise BadQuery(_("Send exactly one SELECT statement. The tables are read-only."))
            relation = database.sql(statements[0].query)
            notes = _cautions(database, relation, sql)
            rows, is_cut = _fetch(relation, max_rows)
            return QueryResult([storable(name) for name in relation.columns], rows, is_cut, notes)
    except duckdb.OutOfMemoryException:
        raise OutOfMemory from None
    except duckdb.PermissionException:
        raise BadQuery(_("A query reads only the given tables: no files or addresses.")) from None
    except duckdb.Error as error:
        raise BadQuery(_explain(error, offered)) from None


def _open_database(files: dict[str, str], memory_mb: int) -> duckdb.DuckDBPyConnection:
    database = duckdb.connect(
        config={
            "threads": 2,
            # Not all of DuckDB's memory counts against this, so the process is watched as well.
            "memory_limit": f"{memory_mb * 3 // 4}MiB",
            "temp_directory": "",
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "allow_community_extensions": False,
            "allow_persistent_secrets": False,
            "python_enable_replacements": False,
        }
    )
    for name, path in files.items():
        identifier = name.replace('"', '""')
        shown = f"SELECT COLUMNS(lambda c: c NOT LIKE '{WRITTEN}%') FROM read_parquet('{path}')"
        database.execute(f'CREATE TABLE "{identifier}" AS {shown}')
    database.execute(_MACROS + _LOCK)
    return database


def _cautions(
    database: duckdb.DuckDBPyConnection, relation: duckdb.DuckDBPyRelation, sql: str
) -> list[str]:
    """The plan shows floating point even where the result is cast back to a decimal."""
    [(plan,)] = database.execute(
        "SELECT json_serialize_plan($1::VARCHAR, optimize := false)", [sql]
    ).fetchall()
    notes = []
    if (
        _INEXACT_PLAN.search(plan)
        or _INTERPOLATES.search(sql)
        or any(each.id in ("double", "float") for each in relation.types)
        or (plan.startswith('{"error":true') and _DIVIDES.search(sql))
    ):
        notes.append(
            _(
                "Approximate: this query uses floating point or interpolation, so last digits and "
                "rounding may be off. For exact figures use exact_div(a, b, places) and "
                "exact_avg(x, places) in place of / and avg()."
            )
        )
    if _FORGIVES.search(sql):
        notes.append(
            _(
                "This query turns cells that it cannot read into NULL, which sums and filters "
                "skip. Count those cells and say so with the result."
            )
        )
    return notes


def _fetch(
    relation: duckdb.DuckDBPyRelation, max_rows: int
) -> tuple[list[tuple[Value, ...]], bool]:
    columns = [
        f"#{position}" if _KEPT_TYPES.fullmatch(each.id) else f"#{position}::VARCHAR"
        for position, each in enumerate(relation.types, start=1)
    ]
    max_rows = min(max_rows, MAX_CELLS // len(columns))
    result = relation.project(", ".join(columns)).limit(max_rows + 1)
    rows: list[tuple[Value, ...]] = []
    characters = 0
    for row in result.fetchall():
        characters += sum(len(value) for value in row if isinstance(value, str))
        if len(rows) == max_rows or characters > MAX_CHARACTERS:
            return rows, True
        rows.append(tuple(map(_value, row)))
    return rows, False


def _value(value: Value | float) -> Value:
    if isinstance(value, float):
        return Decimal(float_text(value)) if math.isfinite(value) else str(value)
    return storable(value) if isinstance(value, str) else value


def _explain(error: duckdb.Error, offered: list[str]) -> str:
    """DuckDB's own advice is to skip bad cells or use floating point, which loses figures."""
    message = re.split(r"\n\tCandidate functions|\. Use TRY\(", storable(str(error)))[0][:1000]
    if isinstance(error, duckdb.CatalogException) and "Table with name" in message:
        tables = ", ".join(offered) or _("none")
        return message.splitlines()[0] + " " + _("Tables: %s.") % tables
    if isinstance(error, duckdb.BinderException) and "VARCHAR" in message:
        return message + "\n" + _("A column is text. The notes of its table say if it is in doubt.")
    if "Overflow" in message:
        return message + "\n" + _("Widen a number first, as in 100000::DECIMAL(38,2) * 100000.")
    return message
