"""Whether paired scores differ. A verdict needs both the t interval and the exact sign test.

The interval alone trusts three cases that agree, and the sign test alone overlooks a few large
losses among many small gains.
"""

import math
from collections.abc import Sequence
from statistics import fmean, stdev
from typing import Literal

from pydantic import BaseModel, Field

from config.core.student import RISK, critical_t

TIE = 0.2
"""In points. A provider's slow hour moves every case's score a little, and all the same way."""
FEWEST_PAIRS = math.ceil(1 - math.log2(RISK))
"""With fewer, not even a gain on each passes the sign test."""

Verdict = Literal["better", "worse", "cannot_tell"]


class Difference(BaseModel):
    verdict: Verdict
    mean: float | None = Field(description="Of the new score minus the live one.")
    low: float | None = Field(description="Of the 95% interval. Null with fewer than two pairs.")
    high: float | None
    wins: int
    losses: int
    sign_p: float


def difference_of(changes: Sequence[float]) -> Difference:
    wins, losses = sum(each > TIE for each in changes), sum(each < -TIE for each in changes)
    mean, sign_p = fmean(changes) if changes else None, sign_test(wins, losses)
    low = high = None
    verdict: Verdict = "cannot_tell"
    if mean is not None and len(changes) > 1:
        margin = critical_t(len(changes) - 1) * stdev(changes) / math.sqrt(len(changes))
        low, high = mean - margin, mean + margin
        if sign_p <= RISK and low > 0 and wins > losses:
            verdict = "better"
        elif sign_p <= RISK and high < 0 and losses > wins:
            verdict = "worse"
    return Difference(
        verdict=verdict, mean=mean, low=low, high=high, wins=wins, losses=losses, sign_p=sign_p
    )


def sign_test(wins: int, losses: int) -> float:
    """Two-sided."""
    count, ways, tail = wins + losses, 1, 1
    for taken in range(min(wins, losses)):
        ways = ways * (count - taken) // (taken + 1)
        tail += ways
    return min(1.0, 2 * tail / (1 << count))
