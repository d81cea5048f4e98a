"""The demo ledger's bookkeeping. Amounts leave as text, so that no float touches them."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any

from agents.examples.company import BILLS, CURRENCY, RATE_CARDS, SUPPLIERS, Bill

Record = dict[str, Any]

_SCHEMA = """
CREATE TABLE IF NOT EXISTS payment (
    id INTEGER PRIMARY KEY,
    idempotency_key TEXT NOT NULL UNIQUE,
    bill TEXT NOT NULL,
    supplier TEXT NOT NULL,
    amount TEXT NOT NULL,
    requested_by TEXT NOT NULL,
    approved_by TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS refund (bill TEXT PRIMARY KEY);
"""


class LedgerRefusal(Exception):
    pass


class Books:
    """One thread uses it, so each method sees and leaves a consistent state."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with self._database() as database:
            database.executescript(_SCHEMA)

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self._path)) as database, database:
            database.row_factory = sqlite3.Row
            yield database

    def suppliers(self) -> list[Record]:
        return [{"supplier": name, "transport": mode} for name, mode in SUPPLIERS.items()]

    def rate_card(self, supplier: str) -> Record:
        name = _supplier(supplier)
        return {"supplier": name, "currency": CURRENCY, "rates": RATE_CARDS[name]}

    def bills(self, supplier: str = "") -> list[Record]:
        names = [_supplier(supplier)] if supplier else SUPPLIERS
        return [self._summary(bill) for bill in BILLS if bill.supplier in names]

    def bill(self, number: str) -> Record:
        bill = _bill(number)
        lines = [
            {**vars(line), "rate": str(line.rate), "amount": str(line.amount)}
            for line in bill.lines
        ]
        return {**self._summary(bill), "lines": lines}

    def trace(self, number: str, tolerance: Decimal) -> Record:
        """All of a charge that is not on the rate card is a difference."""
        bill = _bill(number)
        rates = RATE_CARDS[bill.supplier]
        agreed = [line.quantity * Decimal(rates.get(line.charge, "0.00")) for line in bill.lines]
        supported = sum(agreed, Decimal(0))
        excess = bill.total - supported
        lines = [
            {
                "charge": line.charge,
                "quantity": line.quantity,
                "billed_rate": str(line.rate),
                "agreed_rate": rates.get(line.charge),
                **_compared(line.amount, amount),
            }
            for line, amount in zip(bill.lines, agreed, strict=True)
        ]
        return {
            "bill": bill.number,
            "supplier": bill.supplier,
            "currency": CURRENCY,
            "verdict": "above" if excess > tolerance else "tolerated" if excess else "agrees",
            **_compared(bill.total, supported),
            "lines": lines,
        }

    def payments(self) -> list[Record]:
        with self._database() as database:
            return [_receipt(row) for row in database.execute("SELECT * FROM payment ORDER BY id")]

    def pay(
        self, number: str, supplier: str, amount: Decimal, *, key: str, user: str, signers: str
    ) -> Record:
        """A repeated key gets the first receipt again, and nothing more is paid."""
        bill, name = _bill(number), _supplier(supplier)
        stated = (bill.number, name, f"{amount:.2f}", user)
        find = "SELECT * FROM payment WHERE idempotency_key = ?"
        with self._database() as database:
            if row := database.execute(find, [key]).fetchone():
                if stated != (row["bill"], row["supplier"], row["amount"], row["requested_by"]):
                    raise LedgerRefusal("This Idempotency-Key was used for another payment.")
                return _receipt(row)
            self._check_payable(bill, name, amount)
            insert = "INSERT INTO payment VALUES (NULL, ?, ?, ?, ?, ?, ?)"
            database.execute(insert, [key, *stated, signers])
            return _receipt(database.execute(find, [key]).fetchone())

    def record_refund(self, supplier: str) -> Record:
        """Recording it again changes nothing."""
        name = _supplier(supplier)
        numbers = [bill.number for bill in BILLS if bill.supplier == name and bill.total < 0]
        with self._database() as database:
            database.executemany("INSERT OR IGNORE INTO refund VALUES (?)", zip(numbers))
        return {"supplier": name, "settled": numbers}

    def _is_refunded(self, bill: Bill) -> bool:
        with self._database() as database:
            find = "SELECT 1 FROM refund WHERE bill = ?"
            return bool(database.execute(find, [bill.number]).fetchone())

    def _check_payable(self, bill: Bill, supplier: str, amount: Decimal) -> None:
        if supplier != bill.supplier:
            raise LedgerRefusal(f"{bill.number} is a bill from {bill.supplier}.")
        if any(self._outstanding(other) < 0 for other in BILLS if other.supplier == supplier):
            raise LedgerRefusal(f"{supplier} has unresolved negative bills, so it is on hold.")
        outstanding = self._outstanding(bill)
        if not 0 < amount <= outstanding:
            raise LedgerRefusal(f"{outstanding} {CURRENCY} is outstanding on {bill.number}.")

    def _outstanding(self, bill: Bill) -> Decimal:
        if self._is_refunded(bill):
            return Decimal("0.00")
        paid = (Decimal(row["amount"]) for row in self.payments() if row["bill"] == bill.number)
        return bill.total - sum(paid)

    def _summary(self, bill: Bill) -> Record:
        outstanding, closed = self._outstanding(bill), "settled" if bill.total < 0 else "paid"
        return {
            "bill": bill.number,
            "supplier": bill.supplier,
            "note": bill.note,
            "currency": CURRENCY,
            "total": str(bill.total),
            "outstanding": str(outstanding),
            "status": "unresolved" if outstanding < 0 else "open" if outstanding else closed,
        }


def _compared(billed: Decimal, agreed: Decimal) -> Record:
    return {"billed": str(billed), "agreed": str(agreed), "difference": str(billed - agreed)}


def _receipt(row: sqlite3.Row) -> Record:
    shown = ("bill", "supplier", "amount", "requested_by", "approved_by")
    return {"payment": f"P-{5000 + row['id']}", **{name: row[name] for name in shown}}


def _supplier(name: str) -> str:
    for known in SUPPLIERS:
        if known.casefold() == name.strip().casefold():
            return known
    raise LedgerRefusal(f"There is no such supplier. There are: {', '.join(SUPPLIERS)}.")


def _bill(number: str) -> Bill:
    for bill in BILLS:
        if bill.number == number.strip().upper():
            return bill
    raise LedgerRefusal(f"There is no such bill. Bill numbers look like {BILLS[0].number}.")
