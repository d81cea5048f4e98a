"""Exact totals over calls, for each tool, amount field and currency."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal

from django.utils.safestring import SafeString

from agents.rules.field_names import is_amount, is_currency, is_plain_price, is_quantity
from agents.rules.fields import EACH, as_number, exact_sum
from config.core import exact_json
from sessions.approvals.readable import readable
from sessions.models import ToolCall

Currency = tuple[tuple[str, str], ...]
"""The name and value of each currency field that bears on an amount."""
Amount = tuple[tuple[str, str, Currency], object]
"""Its tool, field and currency, and its value."""


@dataclass(frozen=True, slots=True)
class Total:
    tool: str
    field: SafeString
    currency: SafeString | None
    count: int
    net: str
    largest: str
    positive: str
    negative: str
    negative_count: int
    unreadable_count: int
    """Values that are not plain numbers, and so are in no figure."""
    path: str
    code: str
    """These two are `field` and `currency` as plain text."""


def totals_of(calls: Iterable[ToolCall]) -> list[Total]:
    return add_up(amount for call in calls for amount in amounts_of(call.tool, call.arguments))


def amounts_of(tool: str, arguments: object) -> list[Amount]:
    anywhere = tuple(sorted(set(_all_currencies(arguments))))
    found = _amounts(arguments, "", anywhere)
    return [((tool, path, currency), value) for path, currency, value in found]


def add_up(amounts: Iterable[Amount]) -> list[Total]:
    found = defaultdict(list)
    for key, value in amounts:
        found[key].append(value)
    return [_total(*key, values) for key, values in sorted(found.items())]


def _amounts(
    value: object, path: str, currency: Currency
) -> Iterator[tuple[str, Currency, object]]:
    """Each amount with the currency that is named nearest to it."""
    if isinstance(value, dict):
        currency = _own_currencies(value) or currency
        has_quantity = any(map(is_quantity, value))
        for name, item in value.items():
            # Beside a quantity, a price is that of one piece.
            if not (has_quantity and is_plain_price(name)):
                yield from _amounts(item, f"{path}.{name}" if path else name, currency)
    elif isinstance(value, list):
        for item in value:
            yield from _amounts(item, path + EACH, currency)
    elif value is not None and not isinstance(value, bool) and is_amount(path):
        yield path, currency, value


def _own_currencies(fields: dict[str, object]) -> Currency:
    return tuple(
        (name, value if isinstance(value, str) else exact_json.dumps(value))
        for name, value in sorted(fields.items())
        if is_currency(name) and value is not None
    )


def _all_currencies(value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        yield from _own_currencies(value)
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _all_currencies(item)


def _total(tool: str, path: str, currency: Currency, values: list[object]) -> Total:
    numbers = [number for number in map(as_number, values) if number is not None]
    negatives = [number for number in numbers if number < 0]
    label = ", ".join(f"{name}: {code}" if len(currency) > 1 else code for name, code in currency)
    return Total(
        tool=tool,
        field=readable(path),
        currency=readable(label) if currency else None,
        count=len(numbers),
        net=_figure(exact_sum(numbers)),
        largest=_figure(max(numbers, default=Decimal(0))),
        positive=_figure(exact_sum([number for number in numbers if number > 0])),
        negative=_figure(exact_sum(negatives)),
        negative_count=len(negatives),
        unreadable_count=len(values) - len(numbers),
        path=path,
        code=label,
    )


def _figure(amount: Decimal) -> str:
    """No digit is dropped, and no money is written with one decimal."""
    return f"{amount:,.2f}" if amount.as_tuple().exponent == -1 else f"{amount:,f}"
