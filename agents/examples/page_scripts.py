"""How the stand-in follows the forms and buttons of a designed page."""

import re
from collections.abc import Collection, Sequence
from decimal import Decimal

from agents.examples.ledger import LEDGER
from agents.examples.payment_scripts import pay
from agents.examples.scripting import (
    PAYMENT_FORM,
    Script,
    Step,
    as_plain_text,
    data_in,
    euros,
    paragraphs,
    read,
)
from agents.examples.tracing_scripts import draft_dispute, trace_bill
from agents.skills.pins import LOAD_SKILL

DISPUTE_THE_TRACED_BILL = "Draft a letter that disputes the bill that you traced last"


def page_script(asked: str, offered: Collection[str], results: Sequence[str]) -> Script | None:
    """`results` are those of the whole conversation."""
    if asked == DISPUTE_THE_TRACED_BILL and LOAD_SKILL in offered:
        for traced in map(data_in, reversed(results)):
            if isinstance(traced, dict) and "verdict" in traced:
                return draft_dispute(traced["bill"])
    answers = _answers(asked)
    bill = answers.get("bill") or answers.get("bill number")
    supplier, amount = answers.get("supplier"), _amount(answers.get("amount", ""))
    if bill and supplier and amount and f"{LEDGER}__pay_bill" in offered:
        return pay(supplier, bill.upper(), amount)
    if bill and f"{LEDGER}__trace_bill" in offered:
        return trace_bill(bill, _amount(answers.get("tolerance", "")))
    return None


def _answers(message: str) -> dict[str, str]:
    """A form sends its prompt, a blank line, then `Label: value` for each field."""
    lines = (line.partition(": ") for line in message.partition("\n\n")[2].splitlines())
    return {label.casefold(): value.strip() for label, _colon, value in lines}


def _amount(answer: str) -> Decimal | None:
    digits = re.search(r"-?[0-9]+(\.[0-9]+)?", answer.replace(",", ""))
    return Decimal(digits[0]) if digits else None


def ask_how_much(number: str) -> Script:
    [bill] = yield from read(f"I'll look up {number}.", ("get_bill", {"bill": number}))
    if bill["status"] != "open":
        return f"There is nothing to pay: the ledger shows {number} as paid."
    known = {"supplier": bill["supplier"], "bill": number, "amount": bill["outstanding"]}
    yield Step(f"**{euros(bill['outstanding'])}** is outstanding.", [(PAYMENT_FORM, known)])
    return "Change the amount to what you want to pay now, and send the form."


def after_a_button(result: str) -> str:
    """The platform has made the button's call, so only the answer is left."""
    if (data := data_in(result)) is None:
        return paragraphs("The call gave no result.", f"> {as_plain_text(result)}")
    if isinstance(data, list):
        return f"The ledger lists **{len(data)}** in all."
    return "The ledger has answered."
