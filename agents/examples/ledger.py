"""The demo's ledger as an MCP server. It shows what a company's own server should check."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import Annotated, Any

import jwt
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field
from starlette.applications import Starlette

from agents.examples.books import Books, LedgerRefusal
from agents.examples.payables import Payables
from config.core import exact_json
from config.core.identity import ISSUER

LEDGER = "ledger"

BillNumber = Annotated[str, Field(description="Such as B-1001.")]
SupplierCode = Annotated[str, Field(description="Such as S-101.")]
InvoiceNumber = Annotated[str, Field(description="Such as INV-7001.")]
Money = Annotated[str, Field(pattern=r"^[0-9]{1,12}(\.[0-9]{1,2})?$")]
Amount = Annotated[Money, Field(description='In euros, such as "1284.50".')]


def ledger_application(
    books: Books, payables: Payables, public_keys: Callable[[], dict[str, Any]]
) -> Starlette:
    server = MCPServer(LEDGER)
    reads = server.tool(annotations=ToolAnnotations(read_only_hint=True), structured_output=False)

    @contextmanager
    def verified_caller(ctx: Context) -> Iterator[dict[str, Any]]:
        try:
            keys = jwt.PyJWKSet.from_dict(public_keys())
            yield _claims((ctx.headers or {}).get("x-caller-identity", ""), keys)
        except LedgerRefusal as refusal:
            raise ToolError(str(refusal)) from None

    @reads
    async def list_suppliers(ctx: Context) -> str:
        """Every carrier that bills us."""
        with verified_caller(ctx):
            return exact_json.dumps(books.suppliers())

    @reads
    async def list_bills(ctx: Context, supplier: str = "") -> str:
        """All bills, or one supplier's: open or paid; if negative, unresolved or settled."""
        with verified_caller(ctx):
            return exact_json.dumps(books.bills(supplier))

    @reads
    async def get_bill(bill: BillNumber, ctx: Context) -> str:
        """One bill, with its lines."""
        with verified_caller(ctx):
            return exact_json.dumps(books.bill(bill))

    @reads
    async def get_rate_card(supplier: str, ctx: Context) -> str:
        """The rates that were agreed with a supplier."""
        with verified_caller(ctx):
            return exact_json.dumps(books.rate_card(supplier))

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    async def trace_bill(bill: BillNumber, ctx: Context, tolerance: Amount = "0") -> dict[str, Any]:
        """Compare each line of a bill with the rate card. A difference may be tolerated."""
        with verified_caller(ctx):
            return books.trace(bill, Decimal(tolerance))

    @reads
    async def list_payments(ctx: Context) -> str:
        """Every payment of a bill, not of an invoice, with who asked for and who approved it."""
        with verified_caller(ctx):
            return exact_json.dumps(books.payments())

    @server.tool(structured_output=False)
    async def pay_bill(bill: BillNumber, supplier: str, amount: Amount, ctx: Context) -> str:
        """Pay a supplier's bill, in full or in part."""
        with verified_caller(ctx) as caller:
            key = _signed_key(ctx, caller, "pay_bill")
            signers = ", ".join(caller["approvers"])
            receipt = books.pay(
                bill, supplier, Decimal(amount), key=key, user=caller["sub"], signers=signers
            )
            return exact_json.dumps(receipt)

    @server.tool(structured_output=False)
    async def record_refund(supplier: str, ctx: Context) -> str:
        """Record that a supplier has refunded all its negative bills, which settles them."""
        with verified_caller(ctx) as caller:
            _signed_key(ctx, caller, "record_refund")
            return exact_json.dumps(books.record_refund(supplier))

    @reads
    async def get_invoice(supplier: SupplierCode, invoice: InvoiceNumber, ctx: Context) -> str:
        """An invoice of the month-end list: its supplier, bank account and open balance."""
        with verified_caller(ctx):
            return exact_json.dumps(payables.invoice(supplier, invoice))

    @server.tool(structured_output=False)
    async def pay_invoice(
        supplier: SupplierCode, invoice: InvoiceNumber, amount: Money, currency: str, ctx: Context
    ) -> str:
        """Pay an invoice of the month-end list in full."""
        with verified_caller(ctx) as caller:
            key = _signed_key(ctx, caller, "pay_invoice")
            receipt = payables.pay(supplier, invoice, Decimal(amount), currency, key=key)
            return exact_json.dumps(receipt)

    return server.streamable_http_app(stateless_http=True, json_response=True)


def _signed_key(ctx: Context, caller: dict[str, Any], tool: str) -> str:
    """An identity is made for one call, so one that was seen elsewhere pays nothing here."""
    key = (ctx.headers or {}).get("idempotency-key")
    if not key or (caller.get("jti"), caller.get("tool")) != (key, tool):
        raise LedgerRefusal("A payment needs the Idempotency-Key that was signed for it.")
    return key


def _claims(token: str, keys: jwt.PyJWKSet) -> dict[str, Any]:
    try:
        key = keys[jwt.get_unverified_header(token)["kid"]]
        return jwt.decode(token, key, ["ES256"], audience=LEDGER, issuer=ISSUER)
    except (jwt.PyJWTError, KeyError):
        raise LedgerRefusal("X-Caller-Identity is missing or does not verify.") from None
