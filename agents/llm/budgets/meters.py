"""Reading and adding to meters: one statement, however many budgets apply."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from django.db import connection

from agents.llm.budgets import periods
from agents.llm.budgets.limits import Limit
from agents.models import Budget, Meter

Measure = Budget.Measure

WARN_AT = Decimal("0.8")
NANO = 10**9

_TABLE = Meter._meta.db_table
_ANSWER = '"key", period_number, runs, tokens, nanodollars'
# A process whose clock is behind adds to the newer period, and never turns a meter back.
_SUMS = ", ".join(
    f"{column} = excluded.{column} + CASE WHEN excluded.period_number > meter.period_number "
    f"THEN 0 ELSE meter.{column} END"
    for column in ("runs", "tokens", "nanodollars")
)
_ADD = (
    f"INSERT INTO {_TABLE} AS meter ({_ANSWER}, series, user_id) VALUES {{}} "
    f'ON CONFLICT ("key") DO UPDATE SET {_SUMS}, period_number = CASE '
    "WHEN excluded.period_number > meter.period_number THEN excluded.period_number "
    f"ELSE meter.period_number END RETURNING {_ANSWER}"
)
_READ = f'SELECT {_ANSWER} FROM {_TABLE} WHERE "key" IN ({{}})'


class Use(NamedTuple):
    runs: int = 0
    tokens: int = 0
    nanodollars: int = 0

    def counted_in(self, measure: str) -> Decimal:
        if measure == Measure.DOLLARS:
            return Decimal(self.nanodollars) / NANO
        return Decimal(self.tokens if measure == Measure.TOKENS else self.runs)


@dataclass(frozen=True, slots=True)
class Standing:
    limit: Limit
    used: Decimal
    span: periods.Span

    @property
    def percent(self) -> int:
        return math.floor(self.used * 100 / self.limit.amount)

    @property
    def is_used_up(self) -> bool:
        return self.used >= self.limit.amount

    @property
    def calls_for_warning(self) -> bool:
        return not self.limit.is_rate and self.used >= self.limit.amount * WARN_AT


def read_meters(limits: Collection[Limit]) -> list[Standing]:
    keys = list({limit.meter_key for limit in limits})
    return _standings(limits, periods.now(), _READ.format(", ".join(["%s"] * len(keys))), keys)


def add_to_meters(limits: Collection[Limit], use: Use) -> list[Standing]:
    """Gives the sums with this use in them. Meters are locked in the order of their keys."""
    now, by_key = periods.now(), {limit.meter_key: limit for limit in limits}
    values = [
        value
        for key, limit in sorted(by_key.items())
        for value in (key, periods.span_of(limit.period, now)[0], *use, limit.series, limit.user_id)
    ]
    rows = ", ".join(["(%s, %s, %s, %s, %s, %s, %s)"] * len(by_key))
    return _standings(limits, now, _ADD.format(rows), values)


def _standings(
    limits: Collection[Limit], now: datetime, sql: str, values: Sequence[str | int | None]
) -> list[Standing]:
    if not limits:
        return []
    with connection.cursor() as cursor:
        cursor.execute(sql, values)
        found = {key: (number, Use(*sums)) for key, number, *sums in cursor.fetchall()}
    standings = []
    for limit in limits:
        span = periods.span_of(limit.period, now)
        number, use = found.get(limit.meter_key, (0, Use()))
        used = use.counted_in(limit.measure) if number >= span.number else Decimal(0)
        standings.append(Standing(limit, used, span))
    return standings
