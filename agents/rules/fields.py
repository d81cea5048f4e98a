"""Paths into a call's arguments: `amount`, `payee.country`, `lines[].amount`."""

import re
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal
from functools import lru_cache, reduce
from typing import Any

EACH = "[]"
MISSING: Any = object()

_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,100}(\.[0-9]{1,100})?")
_NO_ROUNDING = Context(prec=MAX_PREC, Emax=MAX_EMAX, Emin=MIN_EMIN)


@lru_cache(maxsize=4096)
def steps_of(path: str) -> tuple[str, ...]:
    return tuple(step for step in path.replace(EACH, f".{EACH}").split(".") if step)


def values_at(arguments: object, path: str) -> list[Any]:
    """One value, or one for each list item on the way. MISSING where the path leads nowhere."""
    values = [arguments]
    for step in steps_of(path):
        if step == EACH:
            values = [item for v in values for item in (v if isinstance(v, list) else [MISSING])]
        else:
            values = [v.get(step, MISSING) if isinstance(v, dict) else MISSING for v in values]
    return values


def as_number(value: object) -> Decimal | None:
    """Money often travels as text, so "12.50" counts. "12,50" and "1e3" do not."""
    if isinstance(value, str):
        return Decimal(value) if _PLAIN_NUMBER.fullmatch(value) else None
    if isinstance(value, bool) or not isinstance(value, int | Decimal):
        return None
    return Decimal(value) if Decimal(value).is_finite() else None


def exact_sum(numbers: list[Decimal]) -> Decimal:
    return reduce(_NO_ROUNDING.add, numbers, Decimal(0))
