"""ORM queries that are compiled once.

Building a query costs Django several times what running it does, and a run makes the same few
queries on every turn. Use these on a run's path and in the sweeps that never rest; everywhere
else, use the ORM as usual.

    find = Select(lambda: Run.objects.filter(pk=Slot("id", Run, "id")).values_list("status"))
    rows = find(id=run_id)
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.models.sql import UpdateQuery

_TAKEN_AS_IS_BY_POSTGRESQL = {
    (models.BooleanField, bool),
    (models.CharField, str),
    (models.DateTimeField, datetime),
    (models.ForeignKey, UUID),
    (models.TextField, str),
    (models.UUIDField, UUID),
}
"""A field and its value, by their exact classes: a subclass may convert."""


class Slot(models.Expression):
    """Stands for a value of `model.field` that is given when the query runs."""

    def __init__(self, name: str, model: type[models.Model], field: str) -> None:
        self.name = name
        target: Any = model._meta.get_field(field)
        self.target = target
        super().__init__(output_field=target)

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", [self]


def _filled(params: Sequence[Any], values: Mapping[str, Any]) -> list[tuple[Any, Any]]:
    return [(p.target, values[p.name]) if isinstance(p, Slot) else (None, p) for p in params]


def _execute(sql: str, values: Iterable[tuple[Any, Any]], *, keeps_plan: bool = False) -> Any:
    """Each value comes with the field that converts it, if any. Gives the cursor."""
    connection = connections[DEFAULT_DB_ALIAS]
    is_postgresql = connection.vendor == "postgresql"
    as_is = _TAKEN_AS_IS_BY_POSTGRESQL if is_postgresql else ()
    params = [
        value
        if value is None or field is None or (type(field), type(value)) in as_is
        else field.get_db_prep_save(value, connection)
        for field, value in values
    ]
    if is_postgresql and not connection.queries_logged:  # Django logs only what its own send.
        return _execute_on_kept_cursor(connection, sql, params, keeps_plan)
    cursor = connection.cursor()
    cursor.execute(sql, params)
    return cursor


def _execute_on_kept_cursor(connection: Any, sql: str, params: list[Any], keeps_plan: bool) -> Any:
    """Django's cursors quote each value into the query's text, and are made anew for each query.

    This one sends the values apart, and remembers how to write them and how to read its rows.
    """
    connection.ensure_connection()
    driver = connection.connection
    cursors = vars(driver).setdefault("kept_cursors", {})
    if sql not in cursors:
        cursors[sql] = connection.Database.Cursor(driver)
    # For this query only: while it is set, psycopg keeps the text of every query that it sees.
    usual, driver.prepare_threshold = driver.prepare_threshold, 0 if keeps_plan else None
    try:
        connection.make_cursor(cursors[sql]).execute(sql, params)
    finally:
        driver.prepare_threshold = usual
    return cursors[sql]


class Select:
    """A `values_list` query. Calling it gives the rows.

    With `keeps_plan`, PostgreSQL plans it once. That is for tables that grow slowly: a plan that
    suits a small table would go on reading all of it.
    """

    def __init__(
        self, build: Callable[[], models.QuerySet[Any, Any]], *, keeps_plan: bool = False
    ) -> None:
        self._build = build
        self._keeps_plan = keeps_plan

    @cached_property
    def _compiled(self) -> tuple[Any, str, Sequence[Any], Any]:
        compiler = self._build().query.get_compiler(DEFAULT_DB_ALIAS)
        sql, params = compiler.as_sql()
        columns = [column[0] for column in compiler.select]
        return compiler, sql, params, compiler.get_converters(columns)

    def __call__(self, **values: Any) -> list[Any]:
        compiler, sql, params, converters = self._compiled
        rows = _execute(sql, _filled(params, values), keeps_plan=self._keeps_plan).fetchall()
        return list(compiler.apply_converters(rows, converters)) if converters else rows


class Update:
    """Sets `fields` on the rows of a query. Calling it gives the number of rows changed."""

    def __init__(self, build: Callable[[], models.QuerySet[Any]], fields: Sequence[str]) -> None:
        self._build = build
        self._fields = fields

    @cached_property
    def _compiled(self) -> tuple[str, Sequence[Any]]:
        rows = self._build()
        query: Any = rows.query.chain(UpdateQuery)
        query.add_update_values({name: Slot(name, rows.model, name) for name in self._fields})
        return query.get_compiler(DEFAULT_DB_ALIAS).as_sql()

    def __call__(self, **values: Any) -> int:
        sql, params = self._compiled
        return _execute(sql, _filled(params, values)).rowcount


class Insert:
    """Inserts one instance and sets its primary key to that of the stored row.

    `on_conflict` is an SQL clause that SQLite and PostgreSQL both accept. Calling gives False if
    that clause stored nothing. No signal is sent.
    """

    def __init__(self, model: type[models.Model], on_conflict: str = "") -> None:
        self._meta = model._meta
        self._fields = [f for f in self._meta.concrete_fields if f is not self._meta.auto_field]
        columns = ", ".join(f'"{field.column}"' for field in self._fields)
        marks = ", ".join(["%s"] * len(self._fields))
        self._sql = (
            f'INSERT INTO "{self._meta.db_table}" ({columns}) VALUES ({marks}) '
            f'{on_conflict} RETURNING "{self._meta.pk.column}"'
        )

    def __call__(self, instance: models.Model) -> bool:
        held = vars(instance)
        values = [(field, held[field.attname]) for field in self._fields]
        if rows := _execute(self._sql, values, keeps_plan=True).fetchall():
            instance.pk = self._meta.pk.to_python(rows[0][0])
            instance._state.adding = False
            instance._state.db = DEFAULT_DB_ALIAS
        return bool(rows)
