"""From a cell to an argument. An identifier is taken as it is written, and no figure is guessed."""

import re
from collections.abc import Mapping, Set
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Any

from agents.knowledge.tables.amounts import read_amount
from agents.knowledge.tables.columns import SHORTENED, names_code
from agents.knowledge.tables.query import TracedColumn, Value
from agents.rules.field_names import is_amount
from agents.rules.fields import as_number, steps_of
from agents.rules.schemas import SchemaField
from config.core.exact_json import Number
from sessions.files.cells import as_text

_DATE_FORMATS = {"date", "date-time"}
_AMOUNT_FORMATS = {"decimal", "double", "float", "money"}
_NAMES_DATE = re.compile(
    r"(?:^|_)(?:date|day|time|datetime|timestamp|due|deadline)(?:_|$)|_(?:at|on)$|datum|日期"
)
_NAMES_AMOUNT = re.compile(r"(?:betrag|(?:^|_)(?:balance|montant|importe|quantity|qty|rate))$")


class BadCell(Exception):
    """Its message is the same for all rows with that cause, so that they are listed together."""


@dataclass(frozen=True, slots=True)
class Feed:
    """An argument, and the query's column that fills it."""

    field: SchemaField
    position: int
    column: TracedColumn
    is_code: bool
    is_date: bool
    is_amount: bool

    @classmethod
    def of(cls, field: SchemaField, position: int, column: TracedColumn) -> "Feed":
        name = _snake(field.path)
        is_named_amount = bool(field.formats & _AMOUNT_FORMATS) or _names_amount(field.path)
        is_date = bool(field.formats & _DATE_FORMATS or _NAMES_DATE.search(name))
        is_code = names_code(name) and not is_named_amount and not field.formats & _DATE_FORMATS
        holds_amounts = any(_names_amount(source) for _table, source in column.copies)
        is_figure = is_named_amount or (holds_amounts and not is_code)
        return cls(field, position, column, is_code, is_date and not is_code, is_figure)

    @property
    def takes_figure(self) -> bool:
        return self.is_amount or (
            bool(self.field.types & {"number", "integer"}) and not self.is_code
        )

    def is_copied(self, index: int) -> bool:
        """Whether that row's value was found in a table."""
        return not self.column.is_computed and bool(self.column.spellings[index])

    def value(self, index: int, row: tuple[Value, ...]) -> Value:
        """Raises BadCell."""
        value = row[self.position]
        if value is None or isinstance(value, bool):
            return value
        if self.takes_figure:
            if isinstance(value, str):
                self._check_figure(value)
            return value
        if self.is_date and (isinstance(value, date) or self.column.is_computed):
            return value
        value = self._as_written(value, self.column.spellings[index])
        if isinstance(value, str) and SHORTENED.fullmatch(value):
            raise BadCell(
                f"“{self.field.path}” looks like 1.23457E+11, so a spreadsheet has cut digits off. "
                "The file must be exported again, with that column as text."
            )
        return value

    def _check_figure(self, text: str) -> None:
        """The reader left its column as text, and had a reason."""
        amount, path = read_amount(text), self.field.path
        if amount and amount.with_point and amount.with_comma not in (None, amount.with_point):
            raise BadCell(
                f"“{path}” may have decimals or a thousands separator, as 1.234 may. The file must "
                "say which: with two decimals, or as XLSX with the cells as numbers."
            )
        if as_number(text) is None and (amount or is_amount(path)):
            raise BadCell(f"“{path}” is not a plain number. The notes of its table say why.")

    def _as_written(self, value: Value, spellings: Set[str]) -> Value:
        path = self.field.path
        for source in self.column.respelt_inputs:
            if self.is_code or not (_names_amount(source) or _NAMES_DATE.search(source)):
                raise BadCell(
                    f"“{path}” is computed from “{source}”, which was read as numbers or dates, so "
                    "it would not be as the file has it. Select that column as it is."
                )
        if len(spellings) > 1:
            raise BadCell(
                f"“{path}” is written in several ways in rows that the query does not tell apart. "
                "Select source_row too."
            )
        if spellings:
            return next(iter(spellings))
        if self.column.copies and not self.column.is_computed:
            raise BadCell(f"It cannot be told how “{path}” is written in its table.")
        return value


def _snake(path: str) -> str:
    return re.sub(r"\W+|(?<=[a-z])(?=[A-Z])", "_", path).lower()


def _names_amount(path: str) -> bool:
    return is_amount(path) or bool(_NAMES_AMOUNT.search(_snake(path)))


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
