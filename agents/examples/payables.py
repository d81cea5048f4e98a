"""The demo ledger's accounts payable: the invoices of the month-end list, and their payment."""

import sqlite3
from contextlib import closing
from decimal import Decimal
from pathlib import Path
from typing import Any

from agents.examples.books import LedgerRefusal, Record
from agents.examples.month_end import Invoice, invoices

_SCHEMA = """
CREATE TABLE IF NOT EXISTS invoice_payment (
    id INTEGER PRIMARY KEY,
    idempotency_key TEXT NOT NULL UNIQUE,
    invoice TEXT NOT NULL UNIQUE,
    amount TEXT NOT NULL,
    currency TEXT NOT NULL
)
"""


class Payables:
    """One thread uses it, so each method sees and leaves a consistent state."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._run(_SCHEMA)

    def _run(self, statement: str, *values: str) -> tuple[Any, ...] | None:
        with closing(sqlite3.connect(self._path)) as database, database:
            return database.execute(statement, values).fetchone()

    def invoice(self, supplier: str, number: str) -> Record:
        invoice = _invoice(supplier, number)
        return {
            "invoice": invoice.number,
            "supplier_name": invoice.vendor.name,
            "bank_account": invoice.vendor.bank_account,
            "currency": invoice.vendor.currency,
            "open_balance": str(self._open_balance(invoice)),
        }

    def pay(
        self, supplier: str, number: str, amount: Decimal, currency: str, *, key: str
    ) -> Record:
        """Only in full. A repeated key gets the first receipt again, and nothing more is paid."""
        invoice = _invoice(supplier, number)
        stated = (invoice.number, f"{amount:.2f}", currency)
        find = "SELECT id, invoice, amount, currency FROM invoice_payment WHERE idempotency_key = ?"
        if not self._run(find, key):
            owed = self._open_balance(invoice)
            if not owed or (amount, currency) != (owed, invoice.vendor.currency):
                raise LedgerRefusal(
                    f"{owed} {invoice.vendor.currency} is open on {invoice.number}."
                )
            self._run("INSERT INTO invoice_payment VALUES (NULL, ?, ?, ?, ?)", key, *stated)
        payment = self._run(find, key)
        if not payment or payment[1:] != stated:
            raise LedgerRefusal("This Idempotency-Key was used for another payment.")
        return {"payment": f"R-{9000 + payment[0]}", "invoice": invoice.number}

    def _open_balance(self, invoice: Invoice) -> Decimal:
        is_paid = self._run("SELECT 1 FROM invoice_payment WHERE invoice = ?", invoice.number)
        return Decimal("0.00") if is_paid or invoice.was_paid_earlier else invoice.amount


def _invoice(supplier: str, number: str) -> Invoice:
    wanted = (supplier.strip().upper(), number.strip().upper())
    for invoice in invoices():
        if (invoice.vendor.code, invoice.number) == wanted:
            return invoice
    raise LedgerRefusal("This supplier has no such invoice.")
