"""The demo company's carriers, their agreed rates and their bills. All of it is made up."""

from dataclasses import dataclass
from decimal import Decimal

CURRENCY = "EUR"

HARBOUR, NORTHSEA = "Harbour Haulage", "Northsea Lines"
SWIFT, MERIDIAN = "Swift Air Cargo", "Meridian Rail"

SUPPLIERS = {HARBOUR: "road", NORTHSEA: "ocean", SWIFT: "air", MERIDIAN: "rail"}

RATE_CARDS = {
    HARBOUR: {"Port to depot, per container": "385.00", "Waiting time, per hour": "64.75"},
    NORTHSEA: {
        "Shanghai to Rotterdam, per container": "2150.00",
        "Fuel surcharge, per container": "310.00",
        "Terminal handling, per container": "221.10",
    },
    SWIFT: {"Air freight, per kg": "3.85", "Security screening, per kg": "0.15"},
    MERIDIAN: {"Rotterdam to Milan, per container": "940.00"},
}


@dataclass(frozen=True)
class Line:
    charge: str
    quantity: int
    rate: Decimal

    @property
    def amount(self) -> Decimal:
        return self.quantity * self.rate


@dataclass(frozen=True)
class Bill:
    number: str
    supplier: str
    note: str
    lines: tuple[Line, ...]

    @property
    def total(self) -> Decimal:
        return sum((line.amount for line in self.lines), Decimal(0))


def _as_agreed(number: str, supplier: str, note: str, *quantities: int) -> Bill:
    """A bill with these quantities of the rate card's charges, in the card's order."""
    charges = zip(RATE_CARDS[supplier].items(), quantities, strict=False)
    lines = (Line(charge, quantity, Decimal(rate)) for (charge, rate), quantity in charges)
    return Bill(number, supplier, note, tuple(lines))


_OVERBILLED = (
    Line("Shanghai to Rotterdam, per container", 6, Decimal("2150.00")),
    Line("Fuel surcharge, per container", 6, Decimal("395.00")),
    Line("Terminal handling, per container", 6, Decimal("221.10")),
    Line("Congestion fee, per container", 6, Decimal("120.00")),
)

BILLS = (
    _as_agreed("B-1001", HARBOUR, "Three containers to the depot", 3, 2),
    _as_agreed("B-1002", HARBOUR, "Five containers to the depot", 5),
    _as_agreed("B-1003", NORTHSEA, "Voyage 41, eighteen containers", 18, 18, 18),
    Bill("B-1004", NORTHSEA, "Voyage 42, six containers", _OVERBILLED),
    _as_agreed("B-1005", SWIFT, "Spare parts to Singapore", 212, 212),
    _as_agreed("B-1006", SWIFT, "Samples to Chicago", 640, 640),
    _as_agreed("B-1007", SWIFT, "Machine tools to Osaka", 3150, 3150),
    _as_agreed("B-1008", MERIDIAN, "Nine containers to Milan", 9),
    _as_agreed("B-1009", MERIDIAN, "Two containers were billed twice last month", -2),
    _as_agreed("B-1010", MERIDIAN, "One booking was cancelled after it was paid", -1),
)
