"""An ERP with a REST API and a PostgreSQL database, and no MCP.

It books whatever it is sent, however often: only Countersign can keep an invoice from being
paid twice.
"""

import asyncio
import json
import threading
from decimal import Decimal

from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

from tests.support.threaded_server import ThreadedServer

OPENAPI = b"""
openapi: 3.0.3
info: {title: ERP, version: "1"}
paths:
  /payments:
    post:
      operationId: pay_invoice
      summary: Pay a supplier's invoice.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [supplier, invoice, amount, currency]
              properties:
                supplier: {type: string}
                invoice: {type: string}
                amount: {type: number}
                currency: {type: string, enum: [EUR, USD]}
      responses: {"201": {description: Booked}}
"""
TABLES = """
CREATE TABLE suppliers (code text PRIMARY KEY, name text NOT NULL, iban text NOT NULL);
CREATE TABLE payments (
    id serial PRIMARY KEY,
    supplier text NOT NULL REFERENCES suppliers,
    invoice text NOT NULL,
    amount numeric NOT NULL,
    currency text NOT NULL,
    idempotency_key text NOT NULL
)
"""
BOOK = """
INSERT INTO payments (supplier, invoice, amount, currency, idempotency_key)
VALUES (%(supplier)s, %(invoice)s, %(amount)s, %(currency)s, %(key)s) RETURNING id
"""


class Erp(ThreadedServer):
    def __init__(self, database):
        super().__init__()
        self.database = database
        self.stalls_before_booking = self.stalls_after_booking = None
        """An invoice whose request is never answered."""
        self.is_stalled = threading.Event()
        self.received = []
        database.run(TABLES)

    def application(self):
        return Starlette(routes=[Route("/payments", self._pay, methods=["POST"])])

    def add_supplier(self, code, name, iban):
        self.database.run("INSERT INTO suppliers VALUES (%s, %s, %s)", (code, name, iban))

    def totals(self):
        return dict(self.database.run("SELECT currency, sum(amount) FROM payments GROUP BY 1"))

    def invoices_paid(self):
        return [each for (each,) in self.database.run("SELECT invoice FROM payments ORDER BY id")]

    def has_booked(self, key):
        return bool(self.database.run("SELECT 1 FROM payments WHERE idempotency_key = %s", (key,)))

    async def _pay(self, request):
        payment = json.loads(await request.body(), parse_float=Decimal)
        self.received.append(payment["invoice"])
        if payment["invoice"] == self.stalls_before_booking:
            return await self._stall(request)
        booking = {**payment, "key": request.headers["idempotency-key"]}
        [(number,)] = await asyncio.to_thread(self.database.run, BOOK, booking)
        if payment["invoice"] == self.stalls_after_booking:
            return await self._stall(request)
        return JSONResponse({"payment": number}, 201)

    async def _stall(self, request):
        self.is_stalled.set()
        await request.receive()  # Until the caller has gone.
        return JSONResponse({}, 504)
