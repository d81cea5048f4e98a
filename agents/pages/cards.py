"""A result card, filled from a tool's result. No figure on it has passed through a model."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from agents.pages.charts import MAX_SERIES
from agents.pages.components import Card, Column, Status
from agents.pages.values import (
    FIGURES,
    Cell,
    as_money,
    as_text,
    cell_of,
    has_fraction,
    is_empty,
    shortened,
    value_at,
)
from agents.rules.fields import MISSING, as_number, exact_sum, steps_of
from agents.tools.partial_lists import sign_of_more

MAX_ROWS = 100
MAX_POINTS = 400
CHARTS = ("bar", "line")

_CURRENCY_FIELD = re.compile(r"(?i)(currency|ccy)[_ ]?(code)?$|币种|货币")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|本币|本位币")
_CONVERTED = {"base", "local", "home", "functional", "reporting", "本币", "本位币"}


@dataclass(frozen=True, slots=True)
class FilledCard:
    card: Card
    rows: Sequence[Sequence[Cell]] = ()
    """The first ones. A card's fields are one row."""
    row_count: int = 0
    totals: Sequence[Cell | None] = ()
    """Over all rows. One for each column, if any column has one."""
    status: Status | None = None
    is_partial: bool = False
    """The tool says that it has more rows than it gave."""
    problems: Sequence[str] = ()
    notes: Sequence[str] = ()
    is_sample: bool = False

    @property
    def name(self) -> str:
        return self.card.name

    @property
    def can_be_downloaded(self) -> bool:
        return self.card.view in ("table", *CHARTS) and bool(self.rows)

    def as_json(self) -> dict[str, Any]:
        return {
            **self.card.model_dump(mode="json", include={"name", "title", "tool", "view", "area"}),
            "columns": [column.model_dump(mode="json") for column in self.card.columns],
            "rows": [[asdict(cell) for cell in row] for row in self.rows],
            "row_count": self.row_count,
            "totals": [asdict(total) if total else None for total in self.totals],
            "status": self.status.model_dump(mode="json") if self.status else None,
            "is_partial": self.is_partial,
            "problems": list(self.problems),
            "notes": list(self.notes),
        }


def fill_card(card: Card, result: Any) -> FilledCard:
    """The result is read by `exact_json`, so its numbers are integers and decimals."""
    found = _subject(card, result)
    if found is MISSING:
        return FilledCard(card, problems=[_("The tool's result has no “%s”.") % card.path])
    if card.view == "status":
        return fill_status(card, found, result)
    if card.view == "fields":
        return _fill_fields(card, found)
    if (rows := rows_of(card, result)) is None:
        return FilledCard(card, problems=[_("The tool gave no list of rows for this card.")])
    is_partial = bool(sign_of_more(result, len(rows), total_counts=False))
    return _fill_rows(card, rows, is_partial=is_partial)


def _subject(card: Card, result: Any) -> Any:
    found, steps = value_at(result, card.path), steps_of(card.path)
    if found is MISSING and steps[:1] == ("result",):
        # An MCP server's schema wraps in `result` what its text gives bare.
        return value_at(result, ".".join(steps[1:]))
    return found


def rows_of(card: Card, result: Any) -> list[Any] | None:
    found = _subject(card, result)
    if isinstance(found, dict):  # From MCP, a list of one object comes as that object.
        is_row = any(value_at(found, column.path) is not MISSING for column in card.columns)
        return [found] if is_row else None
    if is_empty(found):
        return []
    return found if isinstance(found, list) else None


def fill_status(card: Card, found: Any, result: Any) -> FilledCard:
    if is_empty(found) or isinstance(found, dict | list):
        return FilledCard(card, problems=[_("The tool gave no status for this card.")])
    value = as_text(found)
    known = [status for status in card.statuses if status.value == value] or [
        status for status in card.statuses if status.value.casefold() == value.casefold()
    ]
    status = Status.model_construct(
        value=value,
        label=(known and known[0].label) or shortened(value),
        tone=known[0].tone if known else "plain",
    )
    return FilledCard(card, [_fields(card, result)] if card.columns else (), status=status)


def _fill_fields(card: Card, found: Any) -> FilledCard:
    if isinstance(found, list) and len(found) == 1:  # As a SQL tool gives one record.
        found = found[0] if MISSING in (value_at(found, c.path) for c in card.columns) else found
    if found == [] or is_empty(found):
        return FilledCard(card, notes=[_("The tool found nothing.")])
    if all(value_at(found, column.path) is MISSING for column in card.columns):
        return FilledCard(card, problems=[_("The tool's result has none of this card's fields.")])
    return FilledCard(card, [_fields(card, found)], row_count=1)


def _fields(card: Card, found: Any) -> list[Cell]:
    with_cents = _has_cents(card, [found])
    return [cell_of(value_at(found, c.path), c, with_cents=with_cents) for c in card.columns]


def _has_cents(card: Card, rows: list[Any]) -> bool:
    paths = [column.path for column in card.columns if column.format == "money"]
    return any(has_fraction(value_at(row, path)) for row in rows for path in paths)


def _fill_rows(card: Card, rows: list[Any], *, is_partial: bool) -> FilledCard:
    limit = MAX_POINTS if card.view in CHARTS else MAX_ROWS
    problems, notes, columns, totals = [], [], [], []
    if is_partial:
        problems.append(_("The tool has more rows than it gave. This card shows only a part."))
    with_cents = _has_cents(card, rows[:limit])
    for column in columns_of(card):
        values = [value_at(row, column.path) for row in rows]
        columns.append([cell_of(value, column, with_cents=with_cents) for value in values[:limit]])
        faults = list(_faults(column, values))
        total = None
        if column.total and rows:
            faults += _mixed_currencies(column, rows)
            total = Cell(None, "", _("no total")) if faults else _total(column, values, with_cents)
            if total.value is not None and (empty := sum(map(is_empty, values))):
                note = ngettext(
                    "“%(column)s” is empty in %(count)d row, which adds nothing to its total.",
                    "“%(column)s” is empty in %(count)d rows, which add nothing to its total.",
                    empty,
                )
                notes.append(note % {"column": column.label, "count": empty})
        problems += faults
        totals.append(total)
    if not rows:
        notes.append(_("The tool found nothing."))
    elif len(rows) > limit:
        counts = {"shown": limit, "count": f"{len(rows):,}"}
        notes.append(_("The first %(shown)d of %(count)s rows are shown.") % counts)
        if any(total and total.value for total in totals):
            notes.append(_("Totals are of all %(count)s.") % counts)
    if card.view in CHARTS and len(columns) > MAX_SERIES + 1:
        notes.append(_("The first %d series are drawn. The table has all.") % MAX_SERIES)
    return FilledCard(
        card,
        rows=list(zip(*columns, strict=True)),
        row_count=len(rows),
        totals=totals if any(totals) else (),
        is_partial=is_partial,
        problems=problems,
        notes=notes,
    )


def columns_of(card: Card) -> list[Column]:
    """A chart's series are figures, whatever their format says."""
    return [
        column.model_copy(update={"format": "number"})
        if at and card.view in CHARTS and column.format not in FIGURES
        else column
        for at, column in enumerate(card.columns)
    ]


def _faults(column: Column, values: list[Any]) -> Iterator[str]:
    given = [value for value in values if value is not MISSING]
    if count := len(values) - len(given):
        missing = ngettext(
            "“%(column)s” is missing from %(count)d row of the result.",
            "“%(column)s” is missing from %(count)d rows of the result.",
            count,
        )
        yield missing % {"column": column.label, "count": count}
    figures = given if column.format in FIGURES else ()
    if count := sum(as_number(value) is None and not is_empty(value) for value in figures):
        unreadable = ngettext(
            "“%(column)s” is not a plain number in %(count)d row.",
            "“%(column)s” is not a plain number in %(count)d rows.",
            count,
        )
        yield unreadable % {"column": column.label, "count": count}


def _mixed_currencies(column: Column, rows: list[Any]) -> list[str]:
    """Euros and yen have no sum, unless the column says it is converted, as `amount_usd` does."""
    if column.format != "money":
        return []
    records = [row for row in rows if isinstance(row, dict)]
    for field in sorted(filter(_CURRENCY_FIELD.search, set().union(*records))):
        codes = {as_text(row[field]).lower() for row in records if row.get(field)}
        if len(codes) > 1 and (_words(column.path) - _words(field)).isdisjoint(_CONVERTED | codes):
            names = {"column": column.label, "codes": shortened(", ".join(sorted(codes)).upper())}
            return [_("“%(column)s” has no total: the rows are in %(codes)s.") % names]
    return []


def _words(name: str) -> set[str]:
    return {word.lower() for word in _WORD.findall(name)}


def _total(column: Column, values: list[Any], with_cents: bool) -> Cell:
    numbers = [number for number in map(as_number, values) if number is not None]
    if not numbers:
        return cell_of(None, column)
    total = exact_sum(numbers)
    is_money = column.format == "money"
    return Cell(f"{total:f}", as_money(total, with_cents=with_cents) if is_money else f"{total:f}")
