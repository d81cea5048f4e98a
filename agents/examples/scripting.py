"""What the stand-in's scripts are made of.

A script is a generator. It yields a Step, is sent the text that came back from each of the step's
calls, and returns its answer in Markdown.
"""

import re
from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from config.core import exact_json
from config.core.text import one_line

SEARCH_KNOWLEDGE = "search_knowledge"
QUERY_TABLES = "query_tables"
FOR_EACH_ROW = "call_for_each_row"
PAYMENT_FORM = "form_payment"

Call = tuple[str, dict[str, Any]]
"""A tool of the ledger or the platform, and its arguments."""


@dataclass(frozen=True)
class Step:
    text: str
    calls: Sequence[Call] = ()


Script = Generator[Step, list[str], str]


class ReadFailed(Exception):
    """Its message is what came back instead of the data."""


def read(text: str, *calls: Call) -> Generator[Step, list[str], list[Any]]:
    results = (yield Step(text, calls)) if calls else []
    for result in results:
        if data_in(result) is None:
            raise ReadFailed(result)
    return [data_in(result) for result in results]


def data_in(result: str) -> Any:
    """The ledger answers in JSON. Anything else says why there is no answer."""
    try:
        return exact_json.loads(result.partition("\n[")[0])  # A table's name follows its rows.
    except ValueError:
        return None


def cases_in(result: str) -> list[dict[str, str]]:
    """The earlier rejections for which the platform has returned a call."""
    lines = result.splitlines()[1:] if result.startswith("Not run yet.") else ()
    return list(filter(None, map(data_in, lines)))


def recollection(cases: Iterable[dict[str, str]]) -> str:
    told = (
        f"A payment to {as_plain_text(case['key'])} was rejected on {case['date']}: "
        f"“{as_plain_text(case['reason'])}”"
        for case in cases
    )
    return paragraphs(*told)


def euros(amount: Decimal | str) -> str:
    return f"€{Decimal(amount):,.2f}".replace("€-", "-€")


def total(records: Iterable[dict[str, Any]], key: str) -> Decimal:
    return sum((Decimal(record[key]) for record in records), Decimal(0))


def as_plain_text(text: str) -> str:
    """An approver's reason must not turn into a link or break a table."""
    return re.sub(r"([\\`*_\[\]<>|~&])", r"\\\1", one_line(text))


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A heading that ends in a colon is aligned to the right."""
    rule = ["---:" if heading.endswith(":") else "---" for heading in headings]
    body = ([as_plain_text(str(cell)) for cell in row] for row in rows)
    lines = ([heading.removesuffix(":") for heading in headings], rule, *body)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))
