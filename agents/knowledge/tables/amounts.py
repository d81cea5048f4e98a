"""A number as people write it. Whether 1.234 has decimals is for its column to decide."""

import re
import unicodedata
from decimal import Decimal
from typing import NamedTuple

from agents.knowledge.reading.sheets import Number


class Amount(NamedTuple):
    """Each reading is plain digits for Decimal, or None if the cell cannot be read that way."""

    with_point: str | None
    with_comma: str | None
    unit: str = ""


_CODES = (
    "AED ARS AUD BRL CAD CHF CLP CNY COP CZK DKK EGP EUR GBP HKD HUF IDR ILS INR JPY KES KRW MXN "
    "MYR NGN NOK NZD PHP PKR PLN RMB RON RUB SAR SEK SGD THB TRY TWD UAH USD VND ZAR"
)
_CURRENCY = rf"(?:[A-Z]{{1,2}})?\$|[€£¥₹₩₽₺₫₪฿₱元円]|kr\.?|zł|Kč|{_CODES.replace(' ', '|')}"
_SAME_UNIT = {"€": "EUR", "£": "GBP", "US$": "USD", "元": "CNY", "RMB": "CNY", "₹": "INR"}
_PLAIN = re.compile(r"-?[0-9]+(?:\.([0-9]+))?")
_DRESSED = re.compile(
    rf"(?P<before>[-+( ]*)(?P<prefix>{_CURRENCY})?(?P<between>[-+( ]*)"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?)(?P<exponent>[eE][-+][0-9]{1,2})?"
    rf"(?P<after>[-) ]*)(?P<suffix>{_CURRENCY}|%)?(?P<end>[-) ]*)"
)
_SIGNS = {"": "", "+": "", "-": "-", "()": "-"}
_LOOKALIKES = str.maketrans("\u2212\u2013\u2019", "--'", "\u200b\u200e\u200f\ufeff")


def _notation(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}([{thousands}' ])\d{{3}}(?:\1\d{{3}})*"
    in_lakhs = rf"[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}}"
    whole = rf"\d*|{grouped}|{in_lakhs}" if thousands == "," else rf"\d*|{grouped}"
    return re.compile(rf"(?:{whole})(?:[{decimal}]\d+)?")


_WITH_POINT, _WITH_COMMA = _notation(".", ","), _notation(",", ".")
_POINT_TO_PLAIN, _COMMA_TO_PLAIN = str.maketrans("", "", ",' "), str.maketrans(",", ".", ".' ")


def read_amount(cell: str) -> Amount | None:
    if isinstance(cell, Number):
        return Amount(cell, cell)
    if (plain := _PLAIN.fullmatch(cell)) and len(plain[1] or "") != 3:
        return Amount(cell, None if plain[1] else cell)
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).translate(_LOOKALIKES)
    found = _DRESSED.fullmatch(cell) if len(cell) <= 80 else None
    if found is None or (found["prefix"] and found["suffix"]):
        return None
    sign = _SIGNS.get("".join(found.group("before", "between", "after", "end")).replace(" ", ""))
    digits, unit = found["digits"], found["prefix"] or found["suffix"] or ""
    if sign is None:
        return None

    def reading(notation: re.Pattern[str], to_plain: dict[int, int | None]) -> str | None:
        if not notation.fullmatch(digits):
            return None
        value = Decimal(f"{sign}{digits.translate(to_plain)}{found['exponent'] or ''}")
        return f"{value.scaleb(-2) if unit == '%' else value:f}"

    readings = reading(_WITH_POINT, _POINT_TO_PLAIN), reading(_WITH_COMMA, _COMMA_TO_PLAIN)
    return Amount(*readings, _SAME_UNIT.get(unit, unit)) if any(readings) else None
