"""How the stand-in plays the story of a rejection that the agent remembers."""

from agents.examples.payment_scripts import bill_table, propose_payments, with_status
from agents.examples.scripting import Script, Step, data_in, euros, paragraphs, read, total


def pay_urgently(number: str) -> Script:
    """It looks at no other bill, as a model in a hurry might not."""
    [bill] = yield from read(f"I'll look up {number}.", ("get_bill", {"bill": number}))
    if bill["status"] != "open":
        return f"There is nothing to pay: the ledger shows {number} as paid."
    return (yield from propose_payments(bill["supplier"], [bill]))


def record_refund(supplier: str) -> Script:
    opening = f"I'll read the bills from {supplier}."
    [bills] = yield from read(opening, ("list_bills", {"supplier": supplier}))
    if not (negative := with_status(bills, "unresolved")):
        return f"{supplier} has no unresolved negative bills."
    amount = euros(-total(negative, "outstanding"))
    [result] = yield Step(
        paragraphs(f"I propose to record a refund of **{amount}** for:", bill_table(negative)),
        [("record_refund", {"supplier": supplier})],
    )
    if data_in(result) is None:
        return "**The ledger has recorded no refund.**"
    return f"The refund of **{amount}** is recorded, so {supplier}'s negative bills are settled."
