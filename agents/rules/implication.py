"""Whether one rule's conditions hold wherever another's do. In doubt, they do not."""

from collections.abc import Sequence
from decimal import Decimal

from agents.rules.conditions import Condition, Op
from config.core import exact_json

_ABOVE, _BELOW = (Op.GT, Op.GTE), (Op.LT, Op.LTE)


def implies(narrow: Sequence[Condition], wide: Sequence[Condition]) -> bool:
    """Whether `wide` matches at least as surely as `narrow`, whatever the arguments."""
    return all(any(_one_implies(known, wanted) for known in narrow) for wanted in wide)


def _one_implies(known: Condition, wanted: Condition) -> bool:
    if (known.field, known.over) != (wanted.field, wanted.over):
        return False
    if known.fact_compared or wanted.fact_compared:  # A fact may be any value.
        return (known.op, known.value) == (wanted.op, wanted.value)
    for direction, sign in ((_ABOVE, 1), (_BELOW, -1)):
        if known.op in direction and wanted.op in direction:
            order = int(Decimal(known.value).compare(Decimal(wanted.value))) * sign
            return order > 0 or (order == 0 and (known.op, wanted.op) != direction[::-1])
    known_values, wanted_values = _values(known), _values(wanted)
    if {known.op, wanted.op} <= {Op.EQ, Op.IN}:
        return known_values <= wanted_values
    if {known.op, wanted.op} <= {Op.NE, Op.NOT_IN}:
        return known_values >= wanted_values
    return known.op == wanted.op and known_values == wanted_values


def _values(condition: Condition) -> set[bytes]:
    # As JSON, because Python takes true and 1 for the same value.
    return {exact_json.encode(value) for value in condition.values}
