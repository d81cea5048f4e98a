"""Whether an agent fails more than it usually does. Nothing here reads the database.

The person is the unit: each counts once, with the share of their own attempts that failed. Shares
lie between 0 and 1, so Hoeffding's bound holds however one person's failures hang together: if
the true mean is at most `p`, then `n` people reach a mean of `q` with a probability of at most
exp(-n KL(q, p)).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

WINDOW = timedelta(minutes=10)
BASELINE = timedelta(days=7)
LEAST_BASELINE = 50
LEAST_PEOPLE_AFFECTED = 3
ALWAYS_TOLERATED = 0.02
TOLERATED_WITHOUT_BASELINE = 0.25
SURPRISE_NEEDED = math.log(10_000)


class Attempts(NamedTuple):
    failed: int
    total: int


@dataclass(frozen=True)
class Reading:
    people: Sequence[Attempts]
    """Of the window. Each has made at least one."""
    baseline: Attempts

    @property
    def has_baseline(self) -> bool:
        return self.baseline.total >= LEAST_BASELINE

    @property
    def affected(self) -> int:
        return sum(person.failed > 0 for person in self.people)

    @property
    def share(self) -> float:
        return sum(person.failed / person.total for person in self.people) / len(self.people)

    @property
    def tolerated(self) -> float:
        """Twice the usual odds. One failure is added, because a short record proves little."""
        if not self.has_baseline:
            return TOLERATED_WITHOUT_BASELINE
        usual = (self.baseline.failed + 1) / (self.baseline.total + 2)
        return max(2 * usual / (1 + usual), ALWAYS_TOLERATED)

    @property
    def is_raised(self) -> bool:
        """Enough to keep an alert open, which takes less than to open one."""
        return self.affected >= 2 and self.share > self.tolerated

    @property
    def has_drifted(self) -> bool:
        if self.affected < LEAST_PEOPLE_AFFECTED or not self.is_raised:
            return False
        if not self.has_baseline and self.share <= 0.5:
            return False
        return len(self.people) * _divergence(self.share, self.tolerated) >= SURPRISE_NEEDED


def _divergence(seen: float, expected: float) -> float:
    sides = (seen, expected), (1 - seen, 1 - expected)
    return sum(q * math.log(q / p) for q, p in sides if q > 0)
