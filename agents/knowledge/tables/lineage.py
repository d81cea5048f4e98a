"""Which columns of which tables a query's columns come from. Runs in the isolated process."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.qualify import qualify
from sqlglot.optimizer.scope import Scope, build_scope

_NOT_FOLLOWED = (exp.Pivot, exp.Columns, exp.PositionalColumn)


class Untraceable(Exception):
    pass


class Origin(NamedTuple):
    table: str
    use: tuple[str, ...]
    """The way to it through the query, which tells two uses of one table apart."""
    column: str


@dataclass(frozen=True)
class Lineage:
    copies: frozenset[Origin] = frozenset()
    """Handed on untouched. A union has several."""
    inputs: frozenset[Origin] = frozenset()
    """Worked into a new value."""
    is_computed: bool = False

    def __or__(self, other: "Lineage") -> "Lineage":
        is_computed = self.is_computed or other.is_computed
        return Lineage(self.copies | other.copies, self.inputs | other.inputs, is_computed)


_COMPUTED = Lineage(is_computed=True)


def lineage_of(sql: str, tables: Mapping[str, Sequence[str]]) -> tuple[list[Lineage], list[str]]:
    """For each column of the result, and then all the tables that are read. Raises Untraceable."""
    schema: dict[str, object] = {name: dict.fromkeys(each, "text") for name, each in tables.items()}
    try:
        query = sqlglot.parse_one(sql, dialect="duckdb")
        if query.find(*_NOT_FOLLOWED) or any(each.recursive for each in query.find_all(exp.With)):
            raise Untraceable
        root = build_scope(
            qualify(query, dialect="duckdb", schema=schema, validate_qualify_columns=False)
        )
        if root is None:
            raise Untraceable
        read = {
            source.name
            for scope in root.traverse()
            for source in scope.sources.values()
            if isinstance(source, exp.Table)
        }
        columns = [lineage for _name, lineage in _outputs(root, (), tables)]
    except (SqlglotError, RecursionError):
        raise Untraceable from None
    return columns, [name for name in tables if name in read]


def _outputs(
    scope: Scope, use: tuple[str, ...], tables: Mapping[str, Sequence[str]]
) -> list[tuple[str, Lineage]]:
    query = scope.expression
    if isinstance(query, exp.SetOperation):
        left, right = (
            _outputs(side, (*use, str(at)), tables)
            for at, side in enumerate(scope.set_operation_scopes)
        )
        if query.args.get("by_name") or len(left) != len(right):
            raise Untraceable
        if not isinstance(query, exp.Union):
            return left
        return [(name, one | other) for (name, one), (_, other) in zip(left, right, strict=True)]
    if isinstance(query, exp.Subquery):
        inner = [*scope.derived_table_scopes, *scope.subquery_scopes]
        if len(inner) != 1:
            raise Untraceable
        return _outputs(inner[0], use, tables)
    if isinstance(query, exp.Values):
        return [(name, _COMPUTED) for name in query.alias_column_names]
    if not isinstance(query, exp.Select) or query.is_star:
        raise Untraceable
    known: dict[tuple[str, str], Lineage] = {}
    for alias, (_node, source) in scope.selected_sources.items():
        for name, lineage in _columns_of(source, (*use, alias), tables):
            known.setdefault((alias, name), lineage)
    return [
        (each.alias_or_name, _of_expression(each.unalias().unnest(), known, tables))
        for each in query.selects
    ]


def _columns_of(
    source: exp.Table | Scope, use: tuple[str, ...], tables: Mapping[str, Sequence[str]]
) -> Iterator[tuple[str, Lineage]]:
    if isinstance(source, Scope):
        yield from _outputs(source, use, tables)
        return
    renamed = source.alias_column_names
    for at, column in enumerate(tables.get(source.name, ())):
        origin = Origin(source.name, use, column)
        yield renamed[at] if at < len(renamed) else column, Lineage(frozenset([origin]))


def _of_expression(
    node: exp.Expr, known: Mapping[tuple[str, str], Lineage], tables: Mapping[str, Sequence[str]]
) -> Lineage:
    if isinstance(node, exp.Column):
        return known.get((node.table, node.name), _COMPUTED)
    parts = [node.this, *node.expressions] if isinstance(node, exp.Coalesce) else []
    if all(isinstance(part, exp.Column) for part in parts) and len({p.name for p in parts}) == 1:
        # As the column of a join with USING is spelt out.
        joined = Lineage()
        for part in parts:
            joined |= _of_expression(part, known, tables)
        return joined
    inputs: set[Origin] = set()
    for column in node.walk(prune=lambda inner: isinstance(inner, exp.Predicate)):
        if not isinstance(column, exp.Column):
            continue
        if found := known.get((column.table, column.name)):
            inputs |= found.copies | found.inputs
        else:  # Of a subquery, so it may be any table's.
            inputs |= {Origin(t, (), column.name) for t in tables if column.name in tables[t]}
    return Lineage(inputs=frozenset(inputs), is_computed=True)
