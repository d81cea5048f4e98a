"""Gives a column its type. One doubtful cell keeps it text, which SQL refuses to add up."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import time
from decimal import Decimal

from django.utils.translation import gettext as _

from agents.knowledge.reading.sheets import Fault, Number
from agents.knowledge.tables.amounts import Amount, read_amount
from agents.knowledge.tables.cells import DASHES, is_figure, listed, quoted
from agents.knowledge.tables.dates import SHORT_YEAR, read_moment

MAX_DIGITS = 15
"""Before the decimal point. A longer number is a code."""
MAX_DECIMALS = 18

_NAMES_CODE = re.compile(
    r"(?:^|_)(?:id|no|nr|code|ref|reference|sku|zip|postcode|plz|phone|iban|version)(?:_\d+)?$"
    r"|(?:号|号码|编码|代码|邮编|电话)$"
)
_NAMES_DOCUMENT = re.compile(
    r"(?:^|_)(?:invoice|inv|ref|reference|referenz|document|doc|voucher|beleg|rechnungs?|facture)"
    r"_?(?:number|num|nummer|no|nr|id)?(?:_\d+)?$"
)
_MAY_NAME_CODE = re.compile(r"(?:number|nummer|account|konto|invoice|order|tracking)$")
_NAMES_AMOUNT = re.compile(r"amount|total|balance|price|value|revenue|betrag|额|价")
_NAMES_RATE = re.compile(rf"(?:{_NAMES_AMOUNT.pattern}|cost|fee).*_(?:on|of|by|in|for)_|_per_")
_NAMES_GROUP = re.compile(r"cent(?:re|er)|stelle|year|jahr|zone|department|branch")
_NAMES_DATE = re.compile(r"date|datum|日期")
_PADDED = re.compile(r"0[0-9]+")
_MEASURE = re.compile(r"-?\d[\d.,]* ?[a-z]{1,5}")
_DAY_COUNT = re.compile(r"4[3-9]\d{3}")
"""2017 to 2036, as a spreadsheet counts days."""
SHORTENED = re.compile(r"\d[.,]\d+E\+\d\d")


@dataclass
class TypedColumn:
    name: str
    cells: Sequence[str]
    """After typing, in the form that DuckDB reads."""
    row_numbers: Sequence[int]
    type: str = "VARCHAR"
    notes: list[str] = field(default_factory=list)
    written: Sequence[str] = ()
    """The cells' own text, where the typed value reads otherwise."""

    def rows_where(self, test: Callable[[str], object]) -> str:
        rows = zip(self.row_numbers, self.cells, strict=True)
        return listed([(number, quoted(cell)) for number, cell in rows if cell and test(cell)])

    def keep_as_text(self, reason: str) -> None:
        message = _("Column %(column)s is kept as text. %(reason)s")
        self.notes.append(message % {"column": self.name, "reason": reason})

    def note(self, fact: str) -> None:
        self.notes.append(_("Column %(column)s: %(fact)s") % {"column": self.name, "fact": fact})

    def convert(
        self, sql_type: str, values: dict[str, str], as_queried: Callable[[str], str] = str
    ) -> None:
        if dashes := self.rows_where(DASHES.__contains__):
            self.note(_("A dash is read as an empty cell in rows %s.") % dashes)
        if respelt := {cell for cell, value in values.items() if cell != as_queried(value)}:
            self.written = [cell if cell in respelt else "" for cell in self.cells]
        self.type, self.cells = sql_type, [values.get(cell, "") for cell in self.cells]


def type_columns(columns: list[TypedColumn]) -> None:
    numeric = [(column, amounts) for column in columns if (amounts := _type_or_amounts(column))]
    marks = {_decimal_mark(amounts) for _column, amounts in numeric} - {None}
    for column, amounts in numeric:
        _type_amounts(column, amounts, marks.copy().pop() if len(marks) == 1 else None)


def _type_or_amounts(column: TypedColumn) -> dict[str, Amount] | None:
    """Settles every column but one of amounts, which may need its neighbours' notation."""
    if Fault in set(map(type, column.cells)):
        reason = _(
            "It has errors or formulas with no result in rows %s. "
            "Open the file in a spreadsheet program, correct them and save it."
        )
        column.keep_as_text(reason % column.rows_where(lambda cell: isinstance(cell, Fault)))
        return None
    # Text comes first, so that it is the text 1.234 that stands for an equal number.
    distinct = {cell for cell in column.cells if not isinstance(cell, Number)}
    distinct.update(column.cells)
    distinct -= {"", *DASHES}
    sample = [cell for cell in column.cells[:: len(column.cells) // 500 + 1] if cell in distinct]
    sample = sample or list(distinct)
    if distinct and all(map(_MEASURE.fullmatch, distinct)):
        reason = _("Rows %s have a unit after the number. Move the unit to the heading.")
        column.keep_as_text(reason % column.rows_where(bool))
        return None
    if not distinct or sum(map(is_figure, sample)) * 3 < len(sample):
        return None
    if _NAMES_DATE.search(column.name) and all(len(c) == 8 and c.isdigit() for c in distinct):
        _type_dates(column, {cell: f"{cell[:4]}-{cell[4:6]}-{cell[6:]}" for cell in distinct})
        return None
    has_dates = sum(bool(read_amount(cell)) for cell in sample) * 2 < sum(map(is_figure, sample))
    if has_dates and not names_document(column.name):
        _type_dates(column, {cell: cell for cell in distinct})
        return None
    if _is_code(column.name, distinct):
        if lost := column.rows_where(_has_lost_digits):
            reason = _("A spreadsheet may have cut digits off rows %s. Export the column as text.")
            column.keep_as_text(reason % lost)
        return None
    if not _NAMES_AMOUNT.search(column.name) and all(map(_DAY_COUNT.fullmatch, distinct)):
        fact = _("If these are a spreadsheet's dates, DATE '1899-12-30' + %s::INT gives the day.")
        column.note(fact % column.name)
    amounts = {cell: amount for cell in distinct if (amount := read_amount(cell))}
    if len(amounts) < len(distinct):
        reason = _("These rows are not numbers: %s. Correct or empty them to add the column up.")
        column.keep_as_text(reason % column.rows_where(distinct.difference(amounts).__contains__))
        return None
    return amounts


def names_group(heading: str, position: int) -> bool:
    """Whether whole numbers under the heading say what rows belong to, as an account does."""
    name = re.sub(r"\W+", "_", heading.lower()).strip("_")
    if _NAMES_RATE.search(name):
        return False
    if any(pattern.search(name) for pattern in (_NAMES_CODE, _MAY_NAME_CODE, _NAMES_GROUP)):
        return True
    return position == 0 and not _NAMES_AMOUNT.search(name)


def names_document(name: str) -> bool:
    """As `invoice` does, but not `amount_per_invoice` or `date_of_invoice`."""
    is_about_it = _NAMES_AMOUNT.search(name) or _NAMES_RATE.search(name) or _NAMES_DATE.search(name)
    return bool(_NAMES_DOCUMENT.search(name)) and not is_about_it


def names_code(name: str) -> bool:
    return bool(_NAMES_CODE.search(name)) or names_document(name)


def _is_code(name: str, cells: set[str]) -> bool:
    if names_code(name):
        return True
    if not all(cell.isalnum() or SHORTENED.fullmatch(cell) for cell in cells):
        return False
    lengths = set(map(len, cells))
    if (_MAY_NAME_CODE.search(name) and not _NAMES_RATE.search(name)) or max(lengths) > MAX_DIGITS:
        return True
    return not _NAMES_AMOUNT.search(name) and (
        min(lengths) >= 11 or any(map(_PADDED.fullmatch, cells))
    )


def _has_lost_digits(cell: str) -> bool:
    is_rounded = isinstance(cell, Number) and len(cell) > MAX_DIGITS and cell.isdigit()
    return is_rounded or bool(SHORTENED.fullmatch(cell))


def _decimal_mark(amounts: dict[str, Amount]) -> str | None:
    """The one that reads every cell, if the other does not."""
    point = all(amount.with_point for amount in amounts.values())
    comma = all(amount.with_comma for amount in amounts.values())
    return None if point == comma else "." if point else ","


def _type_amounts(column: TypedColumn, amounts: dict[str, Amount], usual_mark: str | None) -> None:
    def first_row(test: Callable[[Amount], object]) -> str:
        rows = zip(column.row_numbers, column.cells, strict=True)
        return next(
            f"{number} {quoted(cell)}"
            for number, cell in rows
            if cell in amounts and test(amounts[cell])
        )

    units = {amount.unit for amount in amounts.values()}
    if len(units - {""}) > 1 or ("%" in units and len(units) > 1):
        one, other = sorted(units)[-2:]
        rows = first_row(lambda a: a.unit == one), first_row(lambda a: a.unit == other)
        reason = _("It mixes units, as in rows %s. Put the unit in a column of its own.")
        column.keep_as_text(reason % ", ".join(rows))
        return

    mark = _decimal_mark(amounts)
    if mark is None and not all(amount.with_point for amount in amounts.values()):
        rows = first_row(lambda a: not a.with_comma), first_row(lambda a: not a.with_point)
        reason = _("It mixes decimal points and commas, as in rows %s. Use only one of them.")
        column.keep_as_text(reason % ", ".join(rows))
        return
    if mark is None and any(a.with_point != a.with_comma for a in amounts.values()):
        row, mark = first_row(lambda a: a.with_point != a.with_comma), usual_mark
        if mark is None:
            reason = _(
                "Row %s may have decimals or a thousands separator. Ask which, or save the file "
                "as XLSX with the cells as numbers."
            )
            column.keep_as_text(reason % row)
            return
        fact = _("Row %(row)s is read with “%(mark)s” as the decimal mark, like the other columns.")
        column.note(fact % {"row": row, "mark": mark})

    values = {
        cell: (amount.with_comma if mark == "," else amount.with_point) or ""
        for cell, amount in amounts.items()
    }
    if _store_decimals(column, values) and (unit := max(units)):
        fact = _("Percentages are fractions: 5% is 0.05.")
        column.note(fact if unit == "%" else _("The amounts are in %s.") % unit)


def _store_decimals(column: TypedColumn, values: dict[str, str]) -> bool:
    too_long = {
        cell
        for cell, value in values.items()
        if len(value) > MAX_DIGITS and abs(Decimal(value)) >= 10**MAX_DIGITS
    }
    if too_long:
        reason = _("These rows are too long for amounts: %s. Correct them to add the column up.")
        column.keep_as_text(reason % column.rows_where(too_long.__contains__))
        return False
    decimals = max(len(value.partition(".")[2]) for value in values.values())
    if decimals > MAX_DECIMALS:
        column.note(_("Figures are rounded to %d decimals.") % MAX_DECIMALS)
    places = min(decimals, MAX_DECIMALS)
    column.convert(f"DECIMAL(38,{places})", values, lambda value: f"{Decimal(value):z.{places}f}")
    return True


def _type_dates(column: TypedColumn, spellings: dict[str, str]) -> None:
    moments = {cell: moment for cell, text in spellings.items() if (moment := read_moment(text))}
    if unread := spellings.keys() - moments.keys():
        reason = (
            _("The year has two digits in rows %s. Write dates as YYYY-MM-DD, or use strptime().")
            if all(map(SHORT_YEAR.fullmatch, unread))
            else _("These rows are not dates: %s. Write them as YYYY-MM-DD, or empty them.")
        )
        column.keep_as_text(reason % column.rows_where(unread.__contains__))
        return
    day_first = {cell: each.day_first for cell, each in moments.items() if each.day_first}
    month_first = {cell: each.month_first for cell, each in moments.items() if each.month_first}
    complete = [each for each in (day_first, month_first) if len(each) == len(moments)]
    if not complete or complete[0] != complete[-1]:
        reason = _(
            "It is unclear whether the day or the month comes first in rows %s. "
            "Ask which and use strptime(), or write dates as YYYY-MM-DD."
        )
        unclear = column.rows_where(lambda cell: day_first.get(cell) != month_first.get(cell))
        column.keep_as_text(reason % unclear)
    elif all(value.time() == time.min for value in complete[0].values()):
        column.convert("DATE", {cell: str(value.date()) for cell, value in complete[0].items()})
    else:
        column.convert("TIMESTAMP", {cell: str(value) for cell, value in complete[0].items()})
