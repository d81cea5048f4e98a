"""How the stand-in plays the Payment approval agent."""

from decimal import Decimal

from agents.examples.books import Record
from agents.examples.scripting import (
    SEARCH_KNOWLEDGE,
    Script,
    Step,
    as_plain_text,
    cases_in,
    data_in,
    euros,
    paragraphs,
    read,
    recollection,
    table,
    total,
)


def with_status(bills: list[Record], status: str) -> list[Record]:
    return [bill for bill in bills if bill["status"] == status]


def bill_table(bills: list[Record]) -> str:
    rows = ([b["bill"], b["supplier"], b["note"], euros(b["outstanding"])] for b in bills)
    return table(["Bill", "Supplier", "For", "Outstanding:"], rows)


def list_open_bills() -> Script:
    [bills] = yield from read("I'll look in the ledger.", ("list_bills", {}))
    waiting = with_status(bills, "open")
    held = sorted({bill["supplier"] for bill in with_status(bills, "unresolved")})
    return paragraphs(
        f"The open bills come to **{euros(total(waiting, 'outstanding'))}**.",
        bill_table(waiting),
        f"On hold for unresolved negative bills: {', '.join(held)}." if held else "",
    )


def list_payments() -> Script:
    [payments] = yield from read("I'll look in the ledger.", ("list_payments", {}))
    if not payments:
        return "The ledger holds no payment of a bill yet. I do not look at payment runs."
    rows = (
        [p["payment"], p["bill"], euros(p["amount"]), p["requested_by"], p["approved_by"]]
        for p in payments
    )
    return paragraphs(
        f"We have paid **{euros(total(payments, 'amount'))}** so far, apart from payment runs.",
        table(["Payment", "Bill", "Amount:", "Asked for by", "Approved by"], rows),
    )


def quote_policy() -> Script:
    [found] = yield Step("I'll look it up.", [(SEARCH_KNOWLEDGE, {"query": "sign payment"})])
    for passage in filter(None, map(data_in, found.splitlines())):
        for paragraph in passage["text"].split("\n\n"):
            if "sign" in paragraph:
                source = f"[{as_plain_text(passage['source'])}]({passage['url']})"
                return paragraphs(f"From {source}:", f"> {as_plain_text(paragraph)}")
    return "I found nothing about that in the documents."


def pay(supplier: str, number: str | None = None, amount: Decimal | None = None) -> Script:
    """One bill or an `amount` of it, or all of the supplier's open ones."""
    opening = f"First I'll check the bills from {supplier}."
    [bills] = yield from read(opening, ("list_bills", {"supplier": supplier}))
    if credits_owed := with_status(bills, "unresolved"):
        return paragraphs(
            f"**I have not proposed a payment.** {supplier} has unresolved negative bills:",
            bill_table(credits_owed),
            f"Once they are set off, we owe {euros(total(bills, 'outstanding'))}.",
        )
    due = [bill for bill in with_status(bills, "open") if number in (None, bill["bill"])]
    if number and number not in (bill["bill"] for bill in bills):
        return f"{supplier} has no bill {as_plain_text(number)}."
    if not due:
        return f"There is nothing to pay: the ledger shows {number or 'every bill'} as paid."
    if amount:
        if amount > (outstanding := total(due, "outstanding")):
            return f"**I have not proposed a payment.** Only {euros(outstanding)} is outstanding."
        due = [due[0] | {"outstanding": f"{amount:f}"}]
    return (yield from propose_payments(supplier, due))


def propose_payments(supplier: str, due: list[Record]) -> Script:
    """If the platform recalls a rejection, it checks the supplier's bills before it asks again."""
    numbers = ", ".join(bill["bill"] for bill in due)
    proposal = f"I propose to pay {numbers}: **{euros(total(due, 'outstanding'))}** to {supplier}."
    calls = [
        ("pay_bill", {"bill": b["bill"], "supplier": supplier, "amount": b["outstanding"]})
        for b in due
    ]
    results = yield Step(proposal, calls)
    if cases := cases_in(results[0]):
        opening = paragraphs(recollection(cases), "I'll check the ledger before I go on.")
        [bills] = yield from read(opening, ("list_bills", {"supplier": supplier}))
        if unresolved := with_status(bills, "unresolved"):
            return paragraphs(
                f"**{supplier}'s negative bills are still unresolved,** so I have not asked again.",
                bill_table(unresolved),
            )
        found = f"The ledger shows nothing unresolved for {supplier}."
        if settled := ", ".join(bill["bill"] for bill in with_status(bills, "settled")):
            found = f"**The negative bills {settled} are settled now.**"
        results = yield Step(f"{found} {proposal}", calls)
    return _outcome(supplier, due, results)


def _outcome(supplier: str, bills: list[Record], results: list[str]) -> str:
    receipts, rows = [], []
    for bill, result in zip(bills, results, strict=True):
        if receipt := data_in(result):
            receipts.append(receipt)
            result = f"Paid as {receipt['payment']}"
            result += f", approved by {receipt['approved_by']}" if receipt["approved_by"] else ""
        rows.append([bill["bill"], euros(bill["outstanding"]), result])
    summary = f"The ledger confirms **{euros(total(receipts, 'amount'))}** paid to {supplier}."
    return paragraphs(
        summary if receipts else "**The ledger has confirmed no payment.**",
        table(["Bill", "Amount:", "Outcome"], rows),
    )
