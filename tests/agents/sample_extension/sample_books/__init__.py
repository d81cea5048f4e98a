"""A developer's package: one toolkit, one agent in Python and one as a bundle."""

import os
from decimal import Decimal
from pathlib import Path

from agents.code import Caller, Extension
from config.accounts.models import User

extension = Extension()
books = extension.toolkit("books", "The company's books")


@books.tool(effect="read")
def head_count() -> int:
    """How many people can sign in."""
    return User.objects.count()


@books.tool(effect="write")
def pay(caller: Caller, payee: str, amount: Decimal) -> dict:
    """Pay a supplier."""
    with Path(os.environ["SAMPLE_JOURNAL"]).open("a") as journal:
        print(
            amount, payee, caller.username, *caller.approvers, caller.idempotency_key, file=journal
        )
    if payee == "Nowhere":
        raise ConnectionError("the bank hung up on user s3cret")
    return {"paid": amount}


extension.agent(
    slug="payments",
    name="Payments",
    prompt="You pay suppliers.",
    audience="everyone",
    model={"name": "main"},
    mcp_servers=[{"name": "books"}],
    approval_rules=[{"tool": "books.pay", "mode": "before", "approvers": "treasury"}],
)
extension.bundle(Path(__file__).parent / "enquiries")
