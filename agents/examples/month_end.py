"""The month's invoices as the ledger knows them, and the list to pay. The same every time."""

import random
from datetime import date, timedelta
from decimal import Decimal
from functools import cache
from itertools import product
from typing import NamedTuple

AGENT = "payments"
FILE_NAME = "month-end-list.csv"
INVOICE_COUNT = 300
SEED = 2026
PAID_EARLIER = (17, 88, 154, 231)
LISTED_TWICE = 41
"""Positions in the list."""

_PLACES = ("Alder", "Beacon", "Dockside", "Estuary", "Foreland", "Quayside")
_TRADES = ("Pallets", "Customs Agents", "Warehousing", "Trucking")


class Vendor(NamedTuple):
    code: str
    name: str
    currency: str
    bank_account: str


class Invoice(NamedTuple):
    vendor: Vendor
    number: str
    due_on: date
    amount: Decimal
    was_paid_earlier: bool


@cache
def invoices() -> tuple[Invoice, ...]:
    chance = random.Random(SEED)
    vendors = [
        Vendor(
            f"S-{101 + index}",
            " ".join(name),
            "EUR" if index % 5 else "USD",
            f"NL00 DEMO {chance.randint(1000, 9999)} {chance.randint(1000, 9999)} {index:02d}",
        )
        for index, name in enumerate(product(_PLACES, _TRADES))
    ]
    return tuple(
        Invoice(
            chance.choice(vendors),
            f"INV-{7001 + index}",
            date(2026, 4, 30) + timedelta(days=index // 30),
            Decimal(chance.randint(2_500, 120_000)).scaleb(-2),
            index in PAID_EARLIER,
        )
        for index in range(INVOICE_COUNT)
    )


@cache
def as_csv() -> bytes:
    """Nothing in it shows which are paid. At its end, one invoice has been typed in again."""
    again = invoices()[LISTED_TWICE]
    rows = (
        f"{each.vendor.code},{each.number},{each.due_on},{each.amount},{each.vendor.currency}"
        for each in (*invoices(), again._replace(number=again.number.lower()))
    )
    return "\r\n".join(["Supplier,Invoice,Due on,Amount,Currency", *rows, ""]).encode("utf-8-sig")
