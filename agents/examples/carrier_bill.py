"""A parcel carrier's bill for March and April, as it would save it. The same every time."""

import random
from collections.abc import Iterator
from datetime import date, timedelta
from decimal import ROUND_HALF_UP, Decimal
from functools import cache
from typing import NamedTuple

AGENT = "cost-tracing"
FILE_NAME = "parcel-bill.csv"
ROW_COUNT = 50_000
SEED = 2026
FIRST_DAY, NEW_RATES_FROM = date(2026, 3, 1), date(2026, 4, 1)

_MARCH = {"A": ("3.90", "0.415"), "B": ("5.20", "0.585"), "C": ("7.45", "0.865")}
_APRIL = {"A": ("3.90", "0.415"), "B": ("5.45", "0.615"), "C": ("7.95", "0.905")}
"""By zone: the fee per parcel and per kg, as the rate card's two revisions have them."""


class Parcel(NamedTuple):
    tracking_number: str
    shipped_on: date
    zone: str
    weight_kg: Decimal
    billed: Decimal
    agreed: Decimal


def parcels() -> Iterator[Parcel]:
    """The carrier used April's zone C rates a week early, and overcharged now and then."""
    chance = random.Random(SEED)
    for number in range(ROW_COUNT):
        day = FIRST_DAY + timedelta(days=number * 61 // ROW_COUNT)
        zone, weight = chance.choice("AAABBC"), Decimal(chance.randint(10, 3150)).scaleb(-2)
        agreed = _fee(_MARCH[zone] if day < NEW_RATES_FROM else _APRIL[zone], weight)
        is_early = zone == "C" and day >= NEW_RATES_FROM - timedelta(days=7)
        billed = _fee(_APRIL[zone], weight) if is_early else agreed
        if chance.random() < 0.002:
            billed += Decimal("2.50")
        yield Parcel(f"00340434{number:012d}", day, zone, weight, billed, agreed)


def _fee(rates: tuple[str, str], weight: Decimal) -> Decimal:
    per_parcel, per_kg = map(Decimal, rates)
    return (per_parcel + per_kg * weight).quantize(Decimal("0.01"), ROUND_HALF_UP)


@cache
def as_csv() -> bytes:
    """With a title above the header, semicolons and decimal commas."""
    title = ["Kestrel Parcels: bill for March and April 2026", ""]
    header = "Tracking number;Shipped on;Zone;Weight kg;Billed"
    rows = (";".join(map(str, parcel[:5])).replace(".", ",") for parcel in parcels())
    return "\r\n".join([*title, header, *rows, ""]).encode("utf-8-sig")
