"""The systems around the product: a model, a ledger, and a sink for webhooks."""

import json

from starlette.responses import Response

from agents.llm import summaries
from tests.support.fake_model import FakeModel, chunk, ending
from tests.support.ledger import Ledger
from tests.support.threaded_server import ThreadedServer

MORE_TOOLS = 13
"""With the others, twenty."""
SUMMARY = "They asked about suppliers, and payments were made."


class Model(FakeModel):
    def _improvise(self, body):
        """An echo would make each summary longer than what it stands for."""
        if summaries.OPENING in str(body["messages"][0]):
            return [chunk(content=SUMMARY), ending()]
        return super()._improvise(body)


class Books(Ledger):
    def __init__(self):
        super().__init__()
        self.invoices = []

        async def pay_invoice(supplier: str, amount: float, currency: str, invoice: str) -> str:
            """Pay one invoice."""
            self.invoices.append(invoice)
            return f"paid {invoice}"

        async def get_supplier(code: str) -> str:
            """A supplier's details."""
            return json.dumps({"iban": f"DE{code}"})

        self.more_tools = [pay_invoice, get_supplier, *map(_posting, range(MORE_TOOLS))]


def _posting(number):
    async def post(payee: str, amount: float, currency: str, entity: str, memo: str = "") -> str:
        """Post an amount to the journal of an entity."""
        return "posted"

    post.__name__ = f"post_{number}"
    return post


class Sink(ThreadedServer):
    def application(self):
        return Response(status_code=204)
