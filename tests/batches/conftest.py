import json
from dataclasses import dataclass, field

import pytest
from mcp.server.mcpserver.exceptions import ToolError

from mcp_servers.models import Effect, FactLookup
from tests.files.steps import upload
from tests.support import builders
from tests.support.ledger import Ledger

MAPPING = {name: name for name in ("supplier", "invoice", "amount", "currency")}


@dataclass
class Books:
    """Suppliers' details, and what has been paid."""

    accounts: dict = field(default_factory=lambda: {"S1": "DE01", "S2": "DE02", "S3": "DE03"})
    balance: int = 1000
    paid: list = field(default_factory=list)
    looked_up: list = field(default_factory=list)
    loses_replies: int = 0


@pytest.fixture
def books():
    return Books()


@pytest.fixture
def ledger(books):
    running = Ledger()

    async def pay_invoice(supplier: str, amount: float, currency: str, invoice: str = "") -> str:
        """Pay one invoice."""
        books.paid.append((supplier, invoice))
        if books.loses_replies:
            books.loses_replies -= 1
            running.drops_next_reply = True
        await running._before_answering()
        return f"paid {invoice}"

    async def get_supplier(code: str) -> str:
        """A supplier's details."""
        books.looked_up.append(code)
        if code not in books.accounts:
            raise ToolError("No such supplier")
        return json.dumps({"bank": {"iban": books.accounts[code]}, "balance": books.balance})

    running.more_tools += [pay_invoice, get_supplier]
    with running:
        yield running
        running.answering.set()


@pytest.fixture
def keyed(agent):
    builders.change(builders.tool("ledger.pay_invoice"), business_key=["supplier", "invoice"])


@pytest.fixture
def facts(agent):
    return FactLookup.objects.create(
        tool=builders.tool("ledger.pay_invoice"),
        lookup=builders.change(builders.tool("ledger.get_supplier"), effect=Effect.READ),
        arguments={"code": "supplier"},
        facts=[{"name": "iban", "path": "bank.iban", "binding": True}, {"name": "balance"}],
    )


def rule(agent, mode, *when, **fields):
    builders.add_rule(agent, mode, *when, key="ledger.pay_invoice", **fields)
    builders.publish(agent)


def sheet(*lines):
    return "\n".join(["supplier,invoice,amount,currency", *lines]).encode()


def invoices(count):
    return sheet(
        *(f"S{n % 3 + 1},INV-{n},{n}.10,{'EUR' if n % 2 else 'USD'}" for n in range(count))
    )


def propose(client, model, content, sql="SELECT * FROM list", **more):
    asked = {"tool": "ledger__pay_invoice", "sql": sql, "arguments": MAPPING, **more}
    model.will_call(("call_for_each_row", asked))
    return client.ask("Pay these", files=[upload(client, "list.csv", content)])


def pay_one(client, model, invoice="INV-1", supplier="S1", amount=10, **more):
    arguments = {"supplier": supplier, "invoice": invoice, "amount": amount, "currency": "EUR"}
    model.will_call(("ledger__pay_invoice", arguments | more))
    return client.ask("Pay it")


def rows_of(client, run):
    return client.get(f"/batches/{run['batches'][0]['id']}/rows").json()["results"]


def act(client, run, action, **body):
    return client.post(f"/batches/{run['batches'][0]['id']}/{action}", json=body)


def sign(client, run, **more):
    return act(client, run, "decision", **{"decision": "approve", **more})


def counts(run):
    return {rows["status"]: rows["count"] for rows in run["batches"][0]["rows"]}
