"""ORM queries that are compiled once.

Building a query costs Django several times what running it does, and a run makes the same few
queries on every turn. Use these on a run's path only; everywhere else, use the ORM as usual.

    find = Select(lambda: Run.objects.filter(pk=Slot("id", Run, "id")).values_list("status"))
    rows = find(id=run_id)
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.models.sql import UpdateQuery


class Slot(models.Expression):
    """Stands for a value of `model.field` that is given when the query runs."""

    def __init__(self, name: str, model: type[models.Model], field: str) -> None:
        self.name = name
        target: Any = model._meta.get_field(field)
        self.target = target
        super().__init__(output_field=target)

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", [self]


def _filled(params: Sequence[Any], values: Mapping[str, Any], connection: Any) -> list[Any]:
    return [
        param.target.get_db_prep_save(values[param.name], connection)
        if isinstance(param, Slot)
        else param
        for param in params
    ]


class Select:
    """A `values_list` query. Calling it gives the rows."""

    def __init__(self, build: Callable[[], models.QuerySet[Any, Any]]) -> None:
        self._build = build

    @cached_property
    def _compiled(self) -> tuple[Any, str, Sequence[Any], Any]:
        compiler = self._build().query.get_compiler(DEFAULT_DB_ALIAS)
        sql, params = compiler.as_sql()
        columns = [column[0] for column in compiler.select]
        return compiler, sql, params, compiler.get_converters(columns)

    def __call__(self, **values: Any) -> list[Any]:
        compiler, sql, params, converters = self._compiled
        connection = connections[DEFAULT_DB_ALIAS]
        with connection.cursor() as cursor:
            cursor.execute(sql, _filled(params, values, connection))
            rows = cursor.fetchall()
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
        connection = connections[DEFAULT_DB_ALIAS]
        with connection.cursor() as cursor:
            cursor.execute(sql, _filled(params, values, connection))
            return cursor.rowcount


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
        connection = connections[DEFAULT_DB_ALIAS]
        values = vars(instance)
        params = [
            None if (value := values[field.attname]) is None
            else field.get_db_prep_save(value, connection)
            for field in self._fields
        ]  # fmt: skip
        with connection.cursor() as cursor:
            cursor.execute(self._sql, params)
            rows = cursor.fetchall()
        if rows:
            instance.pk = self._meta.pk.to_python(rows[0][0])
            instance._state.adding = False
            instance._state.db = DEFAULT_DB_ALIAS
        return bool(rows)
