"""How the stand-in plays the Billed cost tracing agent."""

from decimal import Decimal

from agents.examples.books import Record
from agents.examples.payment_scripts import bill_table, with_status
from agents.examples.scripting import (
    Script,
    Step,
    as_plain_text,
    euros,
    paragraphs,
    read,
    table,
    total,
)
from agents.skills.pins import LOAD_SKILL, READ_SKILL_FILE


def _excess(line: Record, card: Record) -> Decimal:
    """All of a charge that is not on the card is excess."""
    agreed = Decimal(card["rates"].get(line["charge"], 0))
    return Decimal(line["amount"]) - agreed * line["quantity"]


def _bill_excess(bill: Record, card: Record) -> Decimal:
    return sum((_excess(line, card) for line in bill["lines"]), Decimal(0))


def trace_bill(number: str, tolerance: Decimal | None = None) -> Script:
    """The page's cards show the lines, so the answer does not retell them."""
    arguments = {"bill": number} | ({"tolerance": f"{tolerance:f}"} if tolerance else {})
    opening = f"I'll compare {as_plain_text(number)} with the rate card."
    [trace] = yield from read(opening, ("trace_bill", arguments))
    subject = f"{trace['bill']} from {trace['supplier']}"
    if trace["verdict"] == "agrees":
        return f"{subject} agrees with the rate card."
    return paragraphs(
        f"{subject} is **{euros(trace['difference'])}** above the rate card.",
        "\n".join(_deviation(line) for line in trace["lines"] if Decimal(line["difference"])),
        f"Ask {trace['supplier']} for a corrected bill or a credit note."
        if trace["verdict"] == "above"
        else "That is within your tolerance.",
    )


def _deviation(line: Record) -> str:
    rate = line["agreed_rate"]
    agreed = f"where we agreed {euros(rate)}" if rate else "which we never agreed"
    return f"- {line['charge']}: {euros(line['billed_rate'])}, {agreed}."


def check_open_bills() -> Script:
    [listed] = yield from read("I'll list the open bills.", ("list_bills", {}))
    waiting = with_status(listed, "open")
    suppliers = sorted({bill["supplier"] for bill in waiting})
    found = yield from read(
        "Now their lines, and each supplier's rate card.",
        *(("get_bill", {"bill": bill["bill"]}) for bill in waiting),
        *(("get_rate_card", {"supplier": supplier}) for supplier in suppliers),
    )
    bills, cards = found[: len(waiting)], dict(zip(suppliers, found[len(waiting) :], strict=True))
    excess = {bill["bill"]: _bill_excess(bill, cards[bill["supplier"]]) for bill in bills}
    deviating = ", ".join(number for number in excess if excess[number])
    rows = ([b["bill"], b["supplier"], euros(b["total"]), euros(excess[b["bill"]])] for b in bills)
    return paragraphs(
        f"Above the rate card: **{deviating}**." if deviating else "Every open bill is as agreed.",
        table(["Bill", "Supplier", "Billed:", "Above the card:"], rows),
    )


def explain_negative_bills(supplier: str) -> Script:
    opening = f"I'll read the bills from {supplier}."
    [bills] = yield from read(opening, ("list_bills", {"supplier": supplier}))
    negative = with_status(bills, "unresolved")
    if not negative:
        return f"{supplier} has no unresolved negative bills."
    return paragraphs(
        f"They are credits that {supplier} owes us: **{euros(-total(negative, 'outstanding'))}** "
        "that has been neither set off nor refunded.",
        bill_table(negative),
        f"Its open bills come to {euros(total(with_status(bills, 'open'), 'outstanding'))}, so we "
        f"owe {euros(total(bills, 'outstanding'))} after setting the credits off.",
    )


def draft_dispute(number: str) -> Script:
    skill = {"name": "dispute-letter"}
    [_steps] = yield Step("I have a skill for this.", [(LOAD_SKILL, skill)])
    [bill] = yield from read(f"I'll read {number}.", ("get_bill", {"bill": number}))
    supplier = bill["supplier"]
    [card] = yield from read("Now the agreed rates.", ("get_rate_card", {"supplier": supplier}))
    if not _bill_excess(bill, card):
        return f"{number} agrees with the rate card, so there is nothing to dispute."
    wording = (READ_SKILL_FILE, {**skill, "path": "references/letter.md"})
    [letter] = yield Step("The skill has our wording.", [wording])
    if "{excess}" not in letter:
        return paragraphs("I could not read the skill's letter.", f"> {as_plain_text(letter)}")
    amounts = {"billed": euros(bill["total"]), "excess": euros(_bill_excess(bill, card))}
    for gap, value in {"supplier": supplier, "bill": number, **amounts}.items():
        letter = letter.replace(f"{{{gap}}}", value)
    return paragraphs("Here is a draft. I have not sent it.", "---", letter.strip())
