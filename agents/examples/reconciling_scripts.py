"""How the stand-in reconciles a parcel bill. Every figure is one that a query gave."""

import re
from decimal import Decimal
from typing import Any

from agents.examples.scripting import QUERY_TABLES, Script, Step, data_in, euros, paragraphs
from agents.examples.scripting import as_plain_text as plain

_BILL = re.compile(r"(?m)^Table (\w+).* Columns: tracking_number ")
_CARD = re.compile(r"(?m)^Table (parcel_rates_r\d+)\b")

_PRICED = """WITH cards AS (
  {cards}
), priced AS (
  SELECT bill.*, card.revision, card.source_row AS card_row, card.per_parcel, card.per_kg,
    round(card.per_parcel + card.per_kg * bill.weight_kg, 2) AS agreed
  FROM {bill} AS bill
  LEFT JOIN cards AS card ON card.zone = bill.zone AND card.revision_valid_from = (
    SELECT max(revision_valid_from) FROM cards WHERE revision_valid_from <= bill.shipped_on)
)
"""
_TOTALS = """SELECT revision, zone, card_row, count(*) AS parcels,
  count(*) FILTER (billed IS DISTINCT FROM agreed) AS differing,
  sum(billed) AS billed, sum(agreed) AS agreed, sum(billed - agreed) AS difference
FROM priced GROUP BY GROUPING SETS ((revision, zone, card_row), ())
ORDER BY grouping(zone), revision, zone"""
_DIFFERING = """SELECT tracking_number, shipped_on, zone, billed, agreed,
  billed - agreed AS difference,
  weight_kg, per_parcel, per_kg, revision, card_row, source_row AS bill_row
FROM priced WHERE billed IS DISTINCT FROM agreed
ORDER BY difference DESC, bill_row"""


def reconcile_parcels() -> Script:
    [listed] = yield Step("I'll look at the tables first.", [(QUERY_TABLES, {})])
    bills, cards = _BILL.findall(listed), _CARD.findall(listed)
    if not bills:
        return "I see no parcel bill. Choose **Attach the sample parcel bill**, then ask again."
    if not cards:
        return "I see no rate card. If the demo has only just started, ask again in a moment."
    union = "\n  UNION ALL BY NAME ".join(f"SELECT * FROM {card}" for card in cards)
    priced = _PRICED.format(cards=union, bill=bills[-1])
    results = yield Step(
        "Now I'll price each parcel by the rate card of its day: the totals, then what differs.",
        [(QUERY_TABLES, {"sql": priced + query}) for query in (_TOTALS, _DIFFERING)],
    )
    for result in results:
        if not result.startswith("["):
            return paragraphs("The query failed, so I stopped.", f"> {plain(result)}")
    (*groups, whole), differing = map(_records, results)
    if any(group["revision"] is None for group in groups):
        return "Some parcels have a zone or a day that no rate card covers, so I give no total."
    if not differing:
        return f"All {int(whole['parcels']):,} parcels agree with the rate card."
    difference = Decimal(whole["difference"])
    return paragraphs(
        f"The bill is **{euros(abs(difference))}** {'above' if difference >= 0 else 'below'} the "
        f"rate card. Of the {euros(whole['billed'])} billed for {int(whole['parcels']):,} parcels, "
        f"the card supports {euros(whole['agreed'])}.",
        _explained(differing[0]),
        f"Download the second table for all {int(whole['differing']):,} parcels that differ.",
    )


def _records(result: str) -> list[dict[str, Any]]:
    lines = [row for row in map(data_in, result.split("\n")) if isinstance(row, list)]
    return [dict(zip(lines[0], row, strict=True)) for row in lines[1:]]


def _explained(parcel: dict[str, Any]) -> str:
    return (
        f"The largest difference is parcel {plain(parcel['tracking_number'])} (row "
        f"{parcel['bill_row']} of the bill), shipped on {parcel['shipped_on']}. That day, "
        f"**revision {parcel['revision']}, row {parcel['card_row']}** of the rate card applied: "
        f"€{parcel['per_parcel']} + {parcel['weight_kg']} kg at €{parcel['per_kg']} = "
        f"{euros(parcel['agreed'])}. It was billed at {euros(parcel['billed'])}."
    )
