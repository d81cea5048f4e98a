"""A schema does not say which numbers are money, so the field's name decides."""

import re
from functools import lru_cache

_AMOUNT = {"amount", "amounts", "amt", "total", "subtotal", "sum", "price", "cost", "fee", "金额"}
_QUALIFIER = {
    *("gross", "net", "cents", "minor", "units", "value", "due", "paid", "in", "to", "pay"),
    *("payable", "local", "base", "original", "incl", "excl", "vat", "tax"),
    *("usd", "eur", "gbp", "cny", "rmb", "jpy", "chf", "cad", "aud", "nzd", "hkd", "sgd", "inr"),
    *("krw", "sek", "nok", "dkk", "pln", "czk", "huf", "brl", "mxn", "zar", "aed", "sar", "try"),
    *("thb", "twd", "myr", "idr"),
}
_QUANTITY = {"quantity", "qty", "数量"}
_NOT_A_SUM = {"unit", "per", "max", "min", "check"}
_CURRENCY = {"currency", "currencies", "ccy", "curr", "cur", "币种", "货币"}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|金额|币种|货币")


@lru_cache(maxsize=1024)
def is_amount(path: str) -> bool:
    """The name ends in a word for money, qualifiers aside: `net_amount`, but not `fee_account`."""
    words = list(_words(path))
    while words and words[-1] in _QUALIFIER:
        words.pop()
    is_rate = not _NOT_A_SUM.isdisjoint(_words(path.rpartition(".")[2]))
    return bool(words) and words[-1] in _AMOUNT and not is_rate


def is_plain_price(name: str) -> bool:
    return _words(name) in (("price",), ("cost",))


@lru_cache(maxsize=1024)
def _words(name: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in _WORD.findall(name))


@lru_cache(maxsize=1024)
def is_quantity(name: str) -> bool:
    return any(word in name.lower() for word in _QUANTITY)


@lru_cache(maxsize=1024)
def is_currency(name: str) -> bool:
    return not _CURRENCY.isdisjoint(_words(name)) and not is_amount(name)
