"""Single values of a tool's result: finding them, and writing them with every digit."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from django.utils.translation import gettext as _

from agents.pages.components import Column
from agents.rules.fields import EACH, MISSING, as_number, steps_of
from config.core import exact_json
from config.core.invisible import spell_out_invisible
from config.core.text import cut_short

MAX_CELL_LENGTH = 500
EMPTY = "\N{EN DASH}"
FIGURES = ("number", "money")

_MIDNIGHT = re.compile(r"(?<=^\d{4}-\d\d-\d\d)[T ]00:00:00(\.0+)?$")
_TIME_SEPARATOR = re.compile(r"(?<=^\d{4}-\d\d-\d\d)T(?=\d\d:)")
_LEADING_ZERO = re.compile(r"-?0[0-9]")


@dataclass(frozen=True, slots=True)
class Cell:
    value: str | None
    """As the tool gave it."""
    text: str
    """As people see it."""
    problem: str = ""


def value_at(value: Any, path: str) -> Any:
    """MISSING where the path leads nowhere. A number picks from a list: `rows.0.amount`."""
    if isinstance(value, dict) and path in value:  # A column's name may have a dot in it.
        return value[path]
    for step in steps_of(path.removesuffix(EACH)):
        if isinstance(value, dict):
            value = value.get(step, MISSING)
        elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            return MISSING
    return value


def is_empty(value: Any) -> bool:
    return value is None or value == ""


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else exact_json.dumps(value)


def shortened(text: str) -> str:
    return spell_out_invisible(cut_short(text, MAX_CELL_LENGTH))


def has_leading_zero(value: Any) -> bool:
    return isinstance(value, str) and _LEADING_ZERO.match(value) is not None


def has_fraction(value: Any) -> bool:
    return as_number(value) is not None and "." in as_text(value)


def as_money(number: Decimal, *, with_cents: bool) -> str:
    """Zeros may be added, so that a column lines up. No digit is ever dropped."""
    whole, _point, fraction = f"{number:,f}".partition(".")
    return f"{whole}.{fraction:0<2}" if fraction or with_cents else whole


def cell_of(value: Any, column: Column, *, with_cents: bool = False) -> Cell:
    if value is MISSING:
        return Cell(None, "", _("not in the result"))
    if is_empty(value):
        return Cell(value, EMPTY)
    given = text = as_text(value)
    if column.format in FIGURES:
        if (number := as_number(value)) is None:
            return Cell(given, shortened(given), _("not a number"))
        if column.format == "money" and not has_leading_zero(value):
            text = as_money(number, with_cents=with_cents)
    elif isinstance(value, bool):
        text = _("Yes") if value else _("No")
    elif isinstance(value, list) and not any(isinstance(item, dict | list) for item in value):
        text = ", ".join(map(as_text, value)) or EMPTY
    elif column.format == "date":
        text = _TIME_SEPARATOR.sub(" ", _MIDNIGHT.sub("", given))
    return Cell(given, shortened(text))
