"""Copying tables from SQLite to PostgreSQL, a few rows at a time, and checking the copy."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from itertools import islice
from typing import Any

from django.apps import apps
from django.core.management import CommandError
from django.db import models
from django.db.migrations.recorder import MigrationRecorder
from django.db.models.functions import Cast

Table = type[models.Model]
Row = tuple[Any, ...]

ROWS_AT_ONCE = 500
FILES_AT_ONCE = 2


@dataclass
class Tally:
    """Its digest is a sum, since the two databases give rows in different orders."""

    rows: int = 0
    digest: int = 0

    def add(self, row: Row) -> None:
        self.rows += 1
        self.digest += int.from_bytes(hashlib.sha256(b"".join(map(_hashed, row))).digest())


def all_tables() -> list[Table]:
    every: list[Any] = [*apps.get_models(include_auto_created=True), MigrationRecorder.Migration]
    return [model for model in every if model._meta.managed and not model._meta.proxy]


def refuse_strange_tables(source: Any) -> None:
    """Full-text indexes are none: PostgreSQL computes its own from the rows."""
    known = {table._meta.db_table for table in all_tables()}
    with source.cursor() as cursor:
        cursor.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'")
        found = dict(cursor.fetchall())
    indexes = [name for name, sql in found.items() if sql.startswith("CREATE VIRTUAL")]
    if strange := [
        name for name in found.keys() - known if not name.startswith(("sqlite_", *indexes))
    ]:
        names = ", ".join(sorted(strange))
        raise CommandError(
            f"This release does not know these tables, so cannot move them: {names}."
        )


def empty_tables(target: Any) -> None:
    """Of the first rows, which migrating made."""
    names = ", ".join(target.ops.quote_name(table._meta.db_table) for table in all_tables())
    target.check_constraints()  # A table with checks outstanding cannot be truncated.
    with target.cursor() as cursor:
        cursor.execute(f"TRUNCATE {names} RESTART IDENTITY")


def copy_table(table: Table, source: Any, target: Any) -> int:
    """Gives the number of rows, once they have been read back and found equal."""
    fields, quote = _fields(table), target.ops.quote_name
    columns = ", ".join(quote(field.column) for field in fields)
    statement = f"COPY {quote(table._meta.db_table)} ({columns}) FROM STDIN"
    sent, arrived, rows = Tally(), Tally(), _rows(table, source)
    # One statement for each batch, or the driver would buffer what the server has yet to take.
    while batch := list(islice(rows, _batch_size(table))):
        with target.cursor() as cursor, cursor.copy(statement) as copy:
            for row in batch:
                sent.add(row)
                copy.write_row(_for_postgres(fields, row))
    for row in _rows(table, target):
        arrived.add(row)
    if arrived != sent:
        raise CommandError(
            f"The copy of {table._meta.db_table} differs: {sent.rows} rows were read, "
            f"{arrived.rows} arrived, and their digests are not the same."
        )
    return sent.rows


def copy_sequences(source: Any, target: Any) -> None:
    """From SQLite's counters, not the highest id: history and the audit log name deleted rows."""
    with source.cursor() as cursor:
        cursor.execute("SELECT name, seq FROM sqlite_sequence")
        counters = dict(cursor.fetchall())
    with target.cursor() as cursor:
        for table in all_tables():
            if last := counters.get(name := table._meta.db_table):
                values = [target.ops.quote_name(name), table._meta.pk.column, last]
                cursor.execute("SELECT setval(pg_get_serial_sequence(%s, %s), %s)", values)


def _fields(table: Table) -> list[Any]:
    return [field for field in table._meta.local_concrete_fields if not field.generated]


def _is_text(field: Any) -> bool:
    return field.get_internal_type() == "TextField"


def _batch_size(table: Table) -> int:
    has_files = any(isinstance(field, models.BinaryField) for field in _fields(table))
    return FILES_AT_ONCE if has_files else ROWS_AT_ONCE


def _rows(table: Table, database: Any) -> Iterator[Row]:
    """Text as it is stored: secrets stay encrypted, and JSON keeps its digits."""
    columns = [
        Cast(field.attname, models.TextField()) if _is_text(field) else field.attname
        for field in _fields(table)
    ]
    query = table._base_manager.order_by().values_list(*columns).query
    compiler = query.get_compiler(connection=database)
    return compiler.results_iter(
        tuple_expected=True, chunked_fetch=True, chunk_size=_batch_size(table)
    )


def _for_postgres(fields: list[Any], row: Row) -> list[Any]:
    values = []
    for field, value in zip(fields, row, strict=True):
        if isinstance(value, str) and (fault := _fault(field, value)):
            key = next(each for f, each in zip(fields, row, strict=True) if f.primary_key)
            place = f"{field.model._meta.db_table}.{field.column} of row {key}"
            raise CommandError(f"PostgreSQL cannot store {place}: {fault}. Change it first.")
        if isinstance(field, models.JSONField) and not (value is None and field.null):
            value = json.dumps(value, cls=field.encoder)
        values.append(value)
    return values


def _fault(field: Any, text: str) -> str:
    """SQLite enforces neither limit."""
    if isinstance(field, models.CharField) and len(text) > (field.max_length or len(text)):
        return f"it is longer than {field.max_length} characters"
    return "it holds a NUL character" if "\0" in text else ""


def _hashed(value: Any) -> bytes:
    if isinstance(value, bytes | memoryview):
        return hashlib.sha256(value).digest()
    if isinstance(value, datetime):
        value = value.astimezone(UTC).isoformat()
    elif isinstance(value, Decimal):
        value = value.as_integer_ratio()
    elif isinstance(value, dict | list):
        value = json.dumps(value, sort_keys=True)
    return ascii(value).encode() + b"\0"
